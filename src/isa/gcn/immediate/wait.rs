//! The operands of the waits that hold several counts. The layouts are those of LLVM's
//! AMDGPUBaseInfo.cpp and AMDGPUAsmUtils.cpp.

use crate::isa::field::{Field, bit, bits};
use crate::isa::gcn::named_enum::named_enum;
use crate::target::Family;

named_enum! {
    /// What one field of a wait counts.
    pub(crate) enum WaitCounter with prefix "" {
        Vm = "vmcnt",
        Export = "expcnt",
        Lgkm = "lgkmcnt",
        Load = "loadcnt",
        Store = "storecnt",
        Ds = "dscnt",
        Hold = "depctr_hold_cnt",
        SaSdst = "depctr_sa_sdst",
        VaVdst = "depctr_va_vdst",
        VaSdst = "depctr_va_sdst",
        VaSsrc = "depctr_va_ssrc",
        VaVcc = "depctr_va_vcc",
        VmVsrc = "depctr_vm_vsrc",
    }
}

/// A wait until a counter is no more than `at_most`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaitCount {
    pub counter: WaitCounter,
    pub at_most: u8,
}

/// Where one count is. With all its bits set, it waits for nothing.
#[derive(Clone, Copy, Debug)]
struct CountField {
    counter: WaitCounter,
    low: Field,
    /// gfx9 widened `vmcnt`, and had no room beside it.
    high: Option<Field>,
}

const fn count(counter: WaitCounter, low: Field) -> CountField {
    CountField { counter, low, high: None }
}

const WIDE_VM: CountField =
    CountField { counter: WaitCounter::Vm, low: bits(0, 3), high: Some(bits(14, 15)) };

const GFX6: &[CountField] = &[
    count(WaitCounter::Vm, bits(0, 3)),
    count(WaitCounter::Export, bits(4, 6)),
    count(WaitCounter::Lgkm, bits(8, 11)),
];
const GFX9: &[CountField] =
    &[WIDE_VM, count(WaitCounter::Export, bits(4, 6)), count(WaitCounter::Lgkm, bits(8, 11))];
const GFX10: &[CountField] =
    &[WIDE_VM, count(WaitCounter::Export, bits(4, 6)), count(WaitCounter::Lgkm, bits(8, 13))];
const GFX11: &[CountField] = &[
    count(WaitCounter::Vm, bits(10, 15)),
    count(WaitCounter::Export, bits(0, 2)),
    count(WaitCounter::Lgkm, bits(4, 9)),
];
/// The first is only on gfx1030 and later.
const DEPCTR: &[CountField] = &[
    count(WaitCounter::Hold, bit(7)),
    count(WaitCounter::SaSdst, bit(0)),
    count(WaitCounter::VaVdst, bits(12, 15)),
    count(WaitCounter::VaSdst, bits(9, 11)),
    count(WaitCounter::VaSsrc, bit(8)),
    count(WaitCounter::VaVcc, bit(1)),
    count(WaitCounter::VmVsrc, bits(2, 4)),
];

impl CountField {
    fn largest(self) -> u32 {
        let high_values = self.high.map_or(1, Field::values);
        (self.low.values() * high_values - 1) as u32
    }

    fn get(self, immediate: u32) -> WaitCount {
        let high = self.high.map_or(0, |high| high.get(immediate));
        let at_most = high * self.low.values() as u32 + self.low.get(immediate);
        WaitCount { counter: self.counter, at_most: at_most as u8 }
    }

    fn waits(self, immediate: u32) -> bool {
        u32::from(self.get(immediate).at_most) < self.largest()
    }

    fn with(self, immediate: u32, count: u32) -> u32 {
        let mut immediate = self.low.with(immediate.into(), count);
        if let Some(high) = self.high {
            immediate = high.with(immediate, count / self.low.values() as u32);
        }
        immediate as u32
    }
}

/// The counts in one kind of wait, in the order of its text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WaitLayout(&'static [CountField]);

impl WaitLayout {
    /// Of gfx12's `s_wait_loadcnt_dscnt`.
    pub const LOAD_AND_DS: Self =
        Self(&[count(WaitCounter::Load, bits(8, 13)), count(WaitCounter::Ds, bits(0, 5))]);
    /// Of gfx12's `s_wait_storecnt_dscnt`.
    pub const STORE_AND_DS: Self =
        Self(&[count(WaitCounter::Store, bits(8, 13)), count(WaitCounter::Ds, bits(0, 5))]);
    /// Of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
    pub const DEPCTR: Self = Self(DEPCTR);
    /// The same before gfx1030.
    pub const DEPCTR_WITHOUT_HOLD: Self = Self(DEPCTR.split_at(1).1);

    /// Of `s_waitcnt`.
    pub fn waitcnt(family: Family) -> Self {
        match family {
            Family::Gfx9 => Self(GFX9),
            Family::Gfx10 => Self(GFX10),
            Family::Gfx11 | Family::Gfx12 => Self(GFX11),
            _ => Self(GFX6),
        }
    }

    pub fn has(self, counter: WaitCounter) -> bool {
        self.0.iter().any(|field| field.counter == counter)
    }

    /// The immediate that waits for nothing, and has no bit set outside the counts.
    pub fn idle(self) -> u32 {
        let mut immediate = 0;
        for field in self.0 {
            immediate = field.with(immediate, field.largest());
        }
        immediate
    }

    /// The counts that the text has: those that wait for something, or all if none does.
    #[inline]
    pub fn shown(self, immediate: u32) -> impl Iterator<Item = WaitCount> {
        let is_idle = !self.0.iter().any(|field| field.waits(immediate));
        let fields = self.0.iter().filter(move |field| is_idle || field.waits(immediate));
        fields.map(move |field| field.get(immediate))
    }

    /// The counts that wait for something.
    pub fn waits(self, immediate: u32) -> impl Iterator<Item = WaitCount> {
        let fields = self.0.iter().filter(move |field| field.waits(immediate));
        fields.map(move |field| field.get(immediate))
    }

    /// `one`, with each count lowered to that of `other` where that is less.
    pub fn stricter(self, mut one: u32, other: u32) -> u32 {
        for field in self.0 {
            let at_most = field.get(one).at_most.min(field.get(other).at_most);
            one = field.with(one, at_most.into());
        }
        one
    }

    /// `immediate` with one count changed. `None` if it has no such count, or no room for it.
    pub fn with(self, immediate: u32, count: WaitCount) -> Option<u32> {
        let field = self.0.iter().find(|field| field.counter == count.counter)?;
        let at_most = u32::from(count.at_most);
        if at_most <= field.largest() { Some(field.with(immediate, at_most)) } else { None }
    }
}
