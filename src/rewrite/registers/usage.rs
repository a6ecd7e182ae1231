//! How many registers some instructions use.

use std::slice;

use crate::isa::gcn::{Inst, registers_of, slot_of};
use crate::isa::{Register, RegisterFile};
use crate::target::{Family, Feature, Target, Trait};

/// One more than the highest number of each kind of register that some instructions name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub vectors: u16,
    pub accumulators: u16,
    pub scalars: u16,
    pub has_vcc: bool,
    pub has_flat_scratch: bool,
}

impl Usage {
    pub fn of(insts: &[Inst]) -> Self {
        Self::default().with(insts)
    }

    /// The usage of its own instructions and these.
    pub fn with(mut self, insts: &[Inst]) -> Self {
        for inst in insts {
            self.add_all_of(inst);
        }
        self
    }

    /// Gives whether the instruction is valid.
    fn add_all_of(&mut self, inst: &Inst) -> bool {
        let is_valid = inst.for_each_register(|operand| self.add(operand.register));
        if !is_valid {
            registers_of(slice::from_ref(inst)).for_each(|register| self.add(register));
        }
        is_valid
    }

    pub fn add(&mut self, register: Register) {
        let end = register.end();
        match register.file {
            RegisterFile::Vector => self.vectors = self.vectors.max(end),
            RegisterFile::Accumulator => self.accumulators = self.accumulators.max(end),
            RegisterFile::Scalar => self.scalars = self.scalars.max(end),
            RegisterFile::Vcc => self.has_vcc = true,
            RegisterFile::FlatScratch => self.has_flat_scratch = true,
            _ => {}
        }
    }

    /// The usage of both.
    pub fn max(self, other: Self) -> Self {
        Self {
            vectors: self.vectors.max(other.vectors),
            accumulators: self.accumulators.max(other.accumulators),
            scalars: self.scalars.max(other.scalars),
            has_vcc: self.has_vcc || other.has_vcc,
            has_flat_scratch: self.has_flat_scratch || other.has_flat_scratch,
        }
    }

    /// Whether a vector or scalar register comes after all those that are used.
    pub fn is_below(self, register: Register) -> bool {
        let end = if register.file == RegisterFile::Scalar { self.scalars } else { self.vectors };
        end <= register.first
    }

    /// The scalar registers that a kernel must have for it. Before gfx10, VCC, XNACK_MASK and
    /// FLAT_SCRATCH are the last of them, and helpers may use those too.
    pub fn scalars_with_reserved(self, target: Target, has_helpers: bool) -> u16 {
        let gpu = target.gpu();
        let has_flat_scratch =
            self.has_flat_scratch || has_helpers || gpu.has(Trait::ArchitectedScratch);
        let has_xnack_mask = gpu.has(Trait::Xnack) && target.xnack() != Feature::Off;
        let reserved = match gpu.family() {
            Some(Family::Gfx8 | Family::Gfx9) if has_flat_scratch => 6,
            Some(Family::Gfx8 | Family::Gfx9) if has_xnack_mask => 4,
            Some(Family::Gfx7) if has_flat_scratch => 4,
            _ if self.has_vcc || has_helpers => 2,
            _ => 0,
        };
        self.scalars + reserved
    }
}

/// Finds the usage of many functions. Compiled code repeats itself, so that of each valid instruction is
/// remembered, in one slot for its key.
pub(super) struct KnownUsage(Box<[([u64; 2], Usage)]>);

impl KnownUsage {
    /// For about so many instructions in all.
    pub fn new(instructions: usize) -> Self {
        const FEWEST_SLOTS: usize = 1 << 6;
        const MOST_SLOTS: usize = 1 << 15;
        let slots = instructions.next_power_of_two().clamp(FEWEST_SLOTS, MOST_SLOTS);
        // No key is zero.
        Self(vec![Default::default(); slots].into())
    }

    /// The same as [`Usage::of`], and whether every instruction is valid.
    pub fn of(&mut self, insts: &[Inst]) -> (Usage, bool) {
        let mut usage = Usage::default();
        let mut are_valid = true;
        for inst in insts {
            let Some(key) = inst.key() else {
                are_valid &= usage.add_all_of(inst);
                continue;
            };
            let (known_key, known) = &mut self.0[slot_of(key, self.0.len())];
            if *known_key != key {
                *known = Usage::default();
                let is_valid = known.add_all_of(inst);
                *known_key = if is_valid { key } else { [0; 2] };
                are_valid &= is_valid;
            }
            usage = usage.max(*known);
        }
        (usage, are_valid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::gcn::{Machine, Walk};

    #[test]
    fn a_remembered_usage_is_the_plain_one() {
        let mut state = 1_u32;
        let mut code = Vec::new();
        for _ in 0..4000 {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            code.extend(state.rotate_left(9).to_le_bytes());
        }
        let mut known = KnownUsage::new(1000);
        for gpu in ["gfx803", "gfx942", "gfx942", "gfx1201"] {
            let machine = Machine::of(gpu.parse().unwrap(), None).unwrap();
            let insts: Vec<Inst> = Walk::new(&code, machine).map(|(_, inst)| inst).collect();
            for few in insts.chunks(2).flat_map(|few| [few, few]) {
                let mut plain = Usage::default();
                registers_of(few).for_each(|register| plain.add(register));
                assert_eq!(known.of(few), (plain, few.iter().all(Inst::is_valid)));
            }
        }
    }
}
