//! What is known of the MODE register, which says how floats round and whether they have denormals.

use crate::container::StartUp;
use crate::isa::Op;
use crate::isa::gcn::{HardwareRegister, Inst};

/// Some bits of MODE, with a value for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Setting {
    pub offset: u8,
    pub width: u8,
    pub value: u32,
}

impl Setting {
    /// All floats round to the nearest.
    pub const NEAREST: Self = Self { offset: 0, width: 4, value: 0 };
    /// They also have denormals.
    pub const NEAREST_WITH_DENORMALS: Self = Self { offset: 0, width: 8, value: 0xf0 };
    pub const FLUSHED_SINGLES: Self = Self { offset: 4, width: 2, value: 0 };
    pub const DENORMAL_HALVES: Self = Self { offset: 6, width: 2, value: 3 };
    /// FP16_OVFL is off, so a small float that overflows does not become the largest one.
    pub const NO_SATURATION: Self = Self { offset: 23, width: 1, value: 0 };

    /// The operand of `s_setreg_b32` that names its bits.
    pub fn field(self) -> String {
        format!("hwreg(HW_REG_MODE, {}, {})", self.offset, self.width)
    }
}

fn mask(offset: u8, width: u8) -> u32 {
    u32::MAX >> (u32::BITS - u32::from(width)) << offset
}

/// The bits of MODE that have one value throughout a function. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct KnownMode {
    known: u32,
    bits: u32,
}

impl KnownMode {
    pub fn at_start(start_up: &StartUp) -> Self {
        let saturation = u32::from(start_up.saturates_f16);
        Self::default()
            .with(Setting { value: start_up.float_mode, ..Setting::NEAREST_WITH_DENORMALS })
            .with(Setting { value: saturation, ..Setting::NO_SATURATION })
    }

    /// The bits that have one value in both.
    pub fn common_to(self, other: Self) -> Self {
        self.without(!other.known | (self.bits ^ other.bits))
    }

    /// The bits that none of these instructions writes.
    pub fn throughout(self, insts: &[Inst]) -> Self {
        insts.iter().map(written_by).fold(self, Self::without)
    }

    fn without(self, mask: u32) -> Self {
        Self { known: self.known & !mask, bits: self.bits & !mask }
    }

    pub fn with(self, Setting { offset, width, value }: Setting) -> Self {
        let mask = mask(offset, width);
        Self { known: self.known | mask, bits: self.bits & !mask | value << offset }
    }

    /// The value of the bits that `setting` is for.
    pub fn value_of(self, setting: Setting) -> Option<u32> {
        let mask = mask(setting.offset, setting.width);
        if self.known & mask == mask { Some((self.bits & mask) >> setting.offset) } else { None }
    }

    pub fn has(self, setting: Setting) -> bool {
        self.value_of(setting) == Some(setting.value)
    }
}

/// The bits of MODE that an instruction may write.
fn written_by(inst: &Inst) -> u32 {
    match inst.op() {
        Some(Op::SRoundMode) => mask(0, 4),
        Some(Op::SDenormMode) => mask(4, 4),
        Some(Op::SSetregB32 | Op::SSetregImm32B32) => match inst.hardware_register() {
            Some(field) if field.id == HardwareRegister::MODE => mask(field.offset, field.width),
            _ => 0,
        },
        _ => 0,
    }
}
