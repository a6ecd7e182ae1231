//! How DPP moves data between lanes, and lists of lanes' numbers.

use std::fmt::{self, Display};

use crate::isa::gcn::number::parse_below;

/// The lane from which DPP reads an instruction's first source. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DppControl {
    /// `quad_perm:[1,0,3,2]`: for each of four lanes, the one from which it reads.
    QuadPerm([u8; 4]),
    /// `row_shl:1`: each row is shifted left by this many lanes.
    RowShiftLeft(u8),
    /// `row_shr:1`: each row is shifted right.
    RowShiftRight(u8),
    /// `row_ror:1`: each row is rotated right.
    RowRotateRight(u8),
    /// `wave_shl:1`: the wave is shifted left by one lane.
    WaveShiftLeft,
    /// `wave_rol:1`: the wave is rotated left.
    WaveRotateLeft,
    /// `wave_shr:1`: the wave is shifted right.
    WaveShiftRight,
    /// `wave_ror:1`: the wave is rotated right.
    WaveRotateRight,
    /// `row_mirror`: each row is reversed.
    RowMirror,
    /// `row_half_mirror`: each half of a row is reversed.
    RowHalfMirror,
    /// `row_bcast:15` or `row_bcast:31`: that lane goes to the rows after it.
    RowBroadcast(u8),
    /// `row_newbcast:1`: CDNA's name for `row_share`.
    RowNewBroadcast(u8),
    /// `row_share:1`: each lane reads this lane of its row.
    RowShare(u8),
    /// `row_xmask:1`: each lane reads the one whose number is its own, exclusive-or this.
    RowXorMask(u8),
}

impl DppControl {
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::QuadPerm(_) => "quad_perm",
            Self::RowShiftLeft(_) => "row_shl",
            Self::RowShiftRight(_) => "row_shr",
            Self::RowRotateRight(_) => "row_ror",
            Self::WaveShiftLeft => "wave_shl",
            Self::WaveRotateLeft => "wave_rol",
            Self::WaveShiftRight => "wave_shr",
            Self::WaveRotateRight => "wave_ror",
            Self::RowMirror => "row_mirror",
            Self::RowHalfMirror => "row_half_mirror",
            Self::RowBroadcast(_) => "row_bcast",
            Self::RowNewBroadcast(_) => "row_newbcast",
            Self::RowShare(_) => "row_share",
            Self::RowXorMask(_) => "row_xmask",
        }
    }

    pub(super) fn number(self) -> Option<u8> {
        match self {
            Self::QuadPerm(_) | Self::RowMirror | Self::RowHalfMirror => None,
            Self::WaveShiftLeft
            | Self::WaveRotateLeft
            | Self::WaveShiftRight
            | Self::WaveRotateRight => Some(1),
            Self::RowShiftLeft(number)
            | Self::RowShiftRight(number)
            | Self::RowRotateRight(number)
            | Self::RowBroadcast(number)
            | Self::RowNewBroadcast(number)
            | Self::RowShare(number)
            | Self::RowXorMask(number) => Some(number),
        }
    }

    pub(super) fn with_number(key: &str, number: u8) -> Option<Self> {
        let controls = [
            Self::RowShiftLeft(number),
            Self::RowShiftRight(number),
            Self::RowRotateRight(number),
            Self::WaveShiftLeft,
            Self::WaveRotateLeft,
            Self::WaveShiftRight,
            Self::WaveRotateRight,
            Self::RowBroadcast(number),
            Self::RowNewBroadcast(number),
            Self::RowShare(number),
            Self::RowXorMask(number),
        ];
        controls
            .into_iter()
            .find(|control| control.key() == key && control.number() == Some(number))
    }
}

/// Displays numbers with commas between them.
pub(super) struct Lanes<'a>(pub &'a [u8]);

impl Display for Lanes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, lane) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            write!(f, "{lane}")?;
        }
        Ok(())
    }
}

/// Reads `[1,0,3,2]`.
pub(super) fn parse_bracketed_lanes<const COUNT: usize>(text: &str) -> Option<[u8; COUNT]> {
    parse_lanes(text.strip_prefix('[')?.strip_suffix(']')?)
}

/// Reads `1,0,3,2`: for each lane of a group of `COUNT`, the number of one of them.
pub(super) fn parse_lanes<const COUNT: usize>(text: &str) -> Option<[u8; COUNT]> {
    let mut items = text.split(',');
    let mut lanes = [0; COUNT];
    for lane in &mut lanes {
        *lane = parse_below(items.next()?, COUNT as u8)?;
    }
    if items.next().is_some() { None } else { Some(lanes) }
}

/// The lanes' numbers in a field, which has the first in its lowest bits.
pub(crate) fn unpack_lanes<const COUNT: usize>(field: u32) -> [u8; COUNT] {
    let width = COUNT.ilog2() as usize;
    std::array::from_fn(|index| (field >> (index * width)) as u8 % COUNT as u8)
}

/// `None` if a number is not that of a lane in the group.
pub(crate) fn pack_lanes<const COUNT: usize>(lanes: [u8; COUNT]) -> Option<u32> {
    let mut field = 0;
    for lane in lanes.into_iter().rev() {
        if usize::from(lane) >= COUNT {
            return None;
        }
        field = field << COUNT.ilog2() | u32::from(lane);
    }
    Some(field)
}
