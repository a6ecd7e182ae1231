//! How many registers some instructions use.

use crate::isa::RegisterFile;
use crate::isa::gcn::Inst;

/// One more than the highest number of each kind of register that some instructions name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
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
        for operand in insts.iter().flat_map(|inst| inst.operands()) {
            let Some(register) = operand.register() else { continue };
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
        self
    }
}
