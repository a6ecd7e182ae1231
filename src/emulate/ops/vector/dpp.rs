//! DPP, which reads an instruction's first source from another lane. A row is 16 lanes, and a bank is the
//! same four lanes of every row.

use crate::emulate::batch::Column;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::registers::{MOST_LANES, each_lane};
use crate::isa::gcn::modifier::DppControl::{self, *};

const ROW: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Dpp {
    /// For each lane, the one that it reads, if the pattern gives it one.
    sources: [Option<u8>; MOST_LANES],
    /// The lanes that the masks of rows and banks let it write.
    enabled: u64,
    /// Whether a lane that has no source reads 0. Otherwise it is not written.
    reads_zero: bool,
    fetches_inactive: bool,
}

impl Dpp {
    pub fn of(decoded: &Decoded) -> Option<Self> {
        let modifiers = &decoded.modifiers;
        let fetches_inactive = modifiers.fetches_inactive;
        if let Some(selects) = modifiers.dpp8 {
            let sources = std::array::from_fn(|lane| Some(lane as u8 / 8 * 8 + selects[lane % 8]));
            return Some(Self { sources, enabled: u64::MAX, reads_zero: true, fetches_inactive });
        }
        let control = modifiers.dpp?;
        let mut enabled = 0;
        for lane in 0..MOST_LANES {
            let bit =
                modifiers.row_mask >> (lane / ROW) & modifiers.bank_mask >> (lane % ROW / 4) & 1;
            enabled |= u64::from(bit) << lane;
        }
        let sources =
            std::array::from_fn(|lane| source_of(control, lane).map(|source| source as u8));
        Some(Self { sources, enabled, reads_zero: modifiers.has_bound_ctrl, fetches_inactive })
    }

    /// Gives each lane the value of its source, and returns the lanes that are to be written.
    pub fn permute(&self, column: &mut Column, exec: u64) -> u64 {
        let before = *column;
        let mut written = exec & self.enabled;
        for lane in each_lane(written) {
            match self.sources[lane] {
                Some(source) if self.fetches_inactive || exec >> source & 1 != 0 => {
                    column.set_wide(lane, before.wide(source.into()));
                }
                _ if self.reads_zero => column.set_wide(lane, 0),
                _ => written &= !(1 << lane),
            }
        }
        written
    }
}

fn source_of(control: DppControl, lane: usize) -> Option<usize> {
    let row_start = lane / ROW * ROW;
    let in_row = lane % ROW;
    match control {
        QuadPerm(selects) => Some(lane / 4 * 4 + usize::from(selects[lane % 4])),
        RowShiftLeft(lanes) if in_row + usize::from(lanes) < ROW => Some(lane + usize::from(lanes)),
        RowShiftRight(lanes) if in_row >= lanes.into() => Some(lane - usize::from(lanes)),
        RowRotateRight(lanes) => Some(row_start + (in_row + ROW - usize::from(lanes)) % ROW),
        WaveShiftLeft if lane + 1 < MOST_LANES => Some(lane + 1),
        WaveRotateLeft => Some((lane + 1) % MOST_LANES),
        WaveShiftRight if lane > 0 => Some(lane - 1),
        WaveRotateRight => Some((lane + MOST_LANES - 1) % MOST_LANES),
        RowMirror => Some(lane ^ 15),
        RowHalfMirror => Some(lane ^ 7),
        RowBroadcast(15) if lane >= ROW => Some(row_start - 1),
        RowBroadcast(31) if lane >= 2 * ROW => Some(31),
        RowNewBroadcast(source) | RowShare(source) => Some(row_start + usize::from(source)),
        RowXorMask(mask) => Some(lane ^ usize::from(mask)),
        _ => None,
    }
}
