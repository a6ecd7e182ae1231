//! How many registers some instructions use.

use crate::isa::gcn::{Inst, registers_of};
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
        for register in registers_of(insts) {
            self.add(register);
        }
        self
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
