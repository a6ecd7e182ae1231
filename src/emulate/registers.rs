//! A wave's registers, and the numbers by which the emulator knows them.

use std::ops::Range;

use super::fault::{Cause, Outcome};
use super::float::Mode;
use crate::isa::{Register, RegisterFile};

pub(crate) const MOST_LANES: usize = 64;
/// One vector register. A wave of 32 uses the first half.
pub(crate) type Lanes = [u32; MOST_LANES];

/// The places of the scalar registers that have names. `s0` is at 0.
pub(crate) const VCC: usize = 106;
pub(crate) const TTMP: usize = 108;
pub(crate) const M0: usize = 124;
pub(crate) const EXEC: usize = 126;
pub(crate) const FLAT_SCRATCH: usize = 128;
const XNACK_MASK: usize = 130;
pub(crate) const SCC: usize = 132;
pub(crate) const SCALARS: usize = 133;

/// The row of `a0`. That of `v0` is 0.
pub(crate) const FIRST_ACCUMULATOR: usize = 256;
pub(crate) const MOST_ROWS: usize = 512;

/// The codes of `xnack_mask_lo` and `xnack_mask_hi`, which are their numbers among the other registers.
const XNACK_MASK_CODES: Range<u16> = 104..106;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Registers {
    pub scalars: [u32; SCALARS],
    pub mode: Mode,
    /// The vector registers, and then the accumulation registers, as far as the kernel has them.
    pub rows: Vec<Lanes>,
    /// 32 or 64.
    pub lanes: usize,
}

impl Registers {
    pub fn new(lanes: usize, allowance: Allowance) -> Self {
        let rows = vec![[0; MOST_LANES]; allowance.rows()];
        Self { scalars: [0; SCALARS], mode: Mode::default(), rows, lanes }
    }

    /// A bit for each lane of the wave.
    #[inline]
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (MOST_LANES - self.lanes)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC) & self.all_lanes()
    }

    #[inline]
    pub fn vcc(&self) -> u64 {
        self.pair(VCC) & self.all_lanes()
    }

    /// Sets EXEC or VCC. In wave32 its high half is a register of its own, and stays.
    pub fn set_lane_mask(&mut self, first: usize, mask: u64) {
        self.scalars[first] = mask as u32;
        if self.lanes == MOST_LANES {
            self.scalars[first + 1] = (mask >> 32) as u32;
        }
    }

    #[inline]
    pub fn scc(&self) -> bool {
        self.scalars[SCC] != 0
    }

    #[inline]
    pub fn set_scc(&mut self, is_set: bool) {
        self.scalars[SCC] = is_set.into();
    }

    #[inline]
    pub fn pair(&self, first: usize) -> u64 {
        joined(self.scalars[first], self.scalars[first + 1])
    }

    pub fn set_pair(&mut self, first: usize, value: u64) {
        self.scalars[first] = value as u32;
        self.scalars[first + 1] = (value >> 32) as u32;
    }

    /// Writes some lanes of a vector register.
    #[inline(always)]
    pub fn set_lanes(&mut self, row: usize, values: &Lanes, lanes: u64) {
        const HALF: usize = MOST_LANES / 2;
        let row = &mut self.rows[row];
        if lanes == u64::MAX {
            *row = *values;
        } else if lanes == u32::MAX.into() {
            row[..HALF].copy_from_slice(&values[..HALF]);
        } else {
            for lane in each_lane(lanes) {
                row[lane] = values[lane];
            }
        }
    }

    /// The value of one register: a word, two for a pair such as VCC, or one for each lane.
    pub fn words_of(&self, register: Register) -> &[u32] {
        match Location::of(register) {
            Some(Location::Row(row)) => self.rows.get(row).map_or(&[], |row| &row[..self.lanes]),
            Some(Location::Scalar(first)) => &self.scalars[first..][..register.count.into()],
            None if register.file == RegisterFile::Mode => std::slice::from_ref(&self.mode.0),
            None => &[],
        }
    }

    /// The same words, of a wave that has all the registers.
    pub fn words_of_mut(&mut self, register: Register) -> &mut [u32] {
        match Location::of(register) {
            Some(Location::Row(row)) => &mut self.rows[row][..self.lanes],
            Some(Location::Scalar(first)) => &mut self.scalars[first..][..register.count.into()],
            None if register.file == RegisterFile::Mode => std::slice::from_mut(&mut self.mode.0),
            None => &mut [],
        }
    }
}

#[inline(always)]
pub(crate) fn joined(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The numbers of the lanes that a mask turns on.
#[inline]
pub(crate) fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let lane = mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Where the first of some registers is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Scalar(usize),
    Row(usize),
}

impl Location {
    /// How many different numbers [`number`](Self::number) gives.
    pub const COUNT: usize = MOST_ROWS + SCALARS;

    /// `None` for the mode, for `null`, and for the values that can only be read.
    pub fn of(register: Register) -> Option<Self> {
        let first = usize::from(register.first);
        let start = match register.file {
            RegisterFile::Vector => return Some(Self::Row(first)),
            RegisterFile::Accumulator => return Some(Self::Row(FIRST_ACCUMULATOR + first)),
            RegisterFile::Other if XNACK_MASK_CODES.contains(&register.first) => {
                return Some(Self::Scalar(XNACK_MASK + first % 2));
            }
            RegisterFile::Scc => return Some(Self::Scalar(SCC)),
            RegisterFile::Scalar => 0,
            RegisterFile::Vcc => VCC,
            RegisterFile::Trap => TTMP,
            RegisterFile::M0 => M0,
            RegisterFile::Exec => EXEC,
            RegisterFile::FlatScratch => FLAT_SCRATCH,
            _ => return None,
        };
        Some(Self::Scalar(start + first))
    }

    /// A number that is its own among the registers of both kinds.
    pub fn number(self) -> usize {
        match self {
            Self::Row(row) => row,
            Self::Scalar(index) => MOST_ROWS + index,
        }
    }
}

/// How many registers of each kind a kernel's descriptor gives it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
}

impl Allowance {
    /// As many as an instruction can name.
    pub const ALL: Self = Self { vgprs: 256, agprs: 256, sgprs: VCC as u32 };

    fn rows(self) -> usize {
        if self.agprs > 0 { FIRST_ACCUMULATOR + self.agprs as usize } else { self.vgprs as usize }
    }

    pub fn check(self, register: Register) -> Outcome {
        let count = match register.file {
            RegisterFile::Vector => self.vgprs,
            RegisterFile::Accumulator => self.agprs,
            RegisterFile::Scalar => self.sgprs,
            RegisterFile::Trap => (M0 - TTMP) as u32,
            _ => return Ok(()),
        };
        if u32::from(register.end()) > count {
            return Err(Cause::Register { register, count }.into());
        }
        Ok(())
    }
}
