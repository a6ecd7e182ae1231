//! A wave's MODE register.

use super::format::{Direction, Format, Rounding};

/// The register's bits. It has a rounding mode and a denormal mode for 32-bit floats, and one of each that
/// 16-bit and 64-bit floats share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// The lowest bits of FP_ROUND and FP_DENORM.
    pub const ROUND_SHIFT: u32 = 0;
    pub const DENORM_SHIFT: u32 = 4;
    /// All the bits of each. With every one of the second set, no denormal is flushed.
    pub const ROUNDING: u32 = 0xf << Self::ROUND_SHIFT;
    pub const DENORMALS: u32 = 0xf << Self::DENORM_SHIFT;
    /// `clamp` turns NaN into 0.
    pub const DX10_CLAMP: u32 = 1 << 8;
    /// A signalling NaN is not passed over by a minimum or a maximum.
    pub const IEEE: u32 = 1 << 9;
    /// A 16-bit or 8-bit result that overflows becomes the largest finite value.
    pub const FP16_OVFL: u32 = 1 << 23;
    /// M0 is added to the numbers of some vector registers.
    pub const GPR_IDX_EN: u32 = 1 << 27;
    /// Vector instructions are skipped.
    pub const VSKIP: u32 = 1 << 28;

    #[inline]
    pub fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    pub fn set(&mut self, flag: u32, is_set: bool) {
        self.0 = if is_set { self.0 | flag } else { self.0 & !flag };
    }

    #[inline]
    pub fn rounding(self, format: Format) -> Rounding {
        let direction = match self.field(Self::ROUND_SHIFT, format) {
            0 => Direction::NearestEven,
            1 => Direction::Up,
            2 => Direction::Down,
            _ => Direction::TowardZero,
        };
        Rounding { direction, saturates: format.bits() <= 16 && self.has(Self::FP16_OVFL) }
    }

    /// For the conversions that round to nearest whatever the mode says.
    pub fn nearest_narrow(self) -> Rounding {
        Rounding { saturates: self.has(Self::FP16_OVFL), ..Rounding::NEAREST }
    }

    #[inline]
    pub fn keeps_all_denormals(self) -> bool {
        self.0 & Self::DENORMALS == Self::DENORMALS
    }

    #[inline]
    pub fn flushes_sources(self, format: Format) -> bool {
        self.field(Self::DENORM_SHIFT, format) & 1 == 0
    }

    #[inline]
    pub fn flushes_results(self, format: Format) -> bool {
        self.field(Self::DENORM_SHIFT, format) & 2 == 0
    }

    #[inline]
    fn field(self, shift: u32, format: Format) -> u32 {
        let own_shift = if format.bits() == 32 { 0 } else { 2 };
        self.0 >> (shift + own_shift) & 3
    }
}
