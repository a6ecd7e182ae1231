//! The places that hold scalar values, and the instructions that copy between them.

use crate::isa::gcn::Inst;
use crate::isa::{Effects, Op, Register, RegisterFile};

/// 32 bits that all lanes share: a scalar register, or the lane of a vector register that one was
/// spilled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub file: RegisterFile,
    pub number: u16,
    pub lane: Option<u8>,
}

impl Location {
    pub const SCC: Self = Self { file: RegisterFile::Scc, number: 0, lane: None };

    /// In LLVM's calling convention, the low half of the return address is here, and a callee keeps
    /// the scalar registers from here on.
    pub const RETURN_ADDRESS: Self = Self { file: RegisterFile::Scalar, number: 30, lane: None };

    pub fn first_of(registers: Register) -> Self {
        Self { file: registers.file, number: registers.first, lane: None }
    }

    pub fn each_of(registers: Register) -> impl Iterator<Item = Self> {
        let first = Self::first_of(registers);
        (registers.first..registers.end()).map(move |number| Self { number, ..first })
    }

    /// The other half of a pair.
    pub fn next(self) -> Self {
        Self { number: self.number + 1, ..self }
    }

    pub fn is_in(self, registers: Register) -> bool {
        self.file == registers.file && (registers.first..registers.end()).contains(&self.number)
    }

    /// Whether the calling convention has a callee keep it.
    pub fn is_callee_saved(self) -> bool {
        self.lane.is_some()
            || (self.file == RegisterFile::Scalar && self.number >= Self::RETURN_ADDRESS.number)
    }

    /// Whether the instruction itself may change it. `effects` are those of `inst`.
    pub fn is_written_by(self, inst: &Inst, effects: &Effects) -> bool {
        if self.lane.is_some()
            && let Some(spill) = spilled_to(inst)
        {
            return spill == self;
        }
        effects.uses.iter().any(|used| used.access.is_write() && self.is_in(used.register))
    }
}

/// A value that an instruction moves as it is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterCopy {
    pub to: Location,
    pub from: Location,
}

/// What a scalar move of a register, a spill to a lane or a reload from one copies.
pub(crate) fn copies(inst: &Inst) -> Vec<RegisterCopy> {
    let mut copies = Vec::new();
    match inst.op() {
        Some(Op::SMovB32 | Op::SMovB64) => {
            if let Some(to) = inst.register_at(0)
                && let Some(from) = inst.register_at(1)
            {
                for (to, from) in Location::each_of(to).zip(Location::each_of(from)) {
                    copies.push(RegisterCopy { to, from });
                }
            }
        }
        Some(Op::VWritelaneB32) => {
            if let Some(to) = spilled_to(inst)
                && let Some(from) = inst.register_at(1)
            {
                copies.push(RegisterCopy { to, from: Location::first_of(from) });
            }
        }
        Some(Op::VReadlaneB32) => {
            if let Some(to) = inst.register_at(0)
                && let Some(from) = lane_of(inst, 1)
            {
                copies.push(RegisterCopy { to: Location::first_of(to), from });
            }
        }
        _ => {}
    }
    copies
}

/// The lane that a `v_writelane_b32` writes, if it is a constant.
fn spilled_to(inst: &Inst) -> Option<Location> {
    if inst.op() == Some(Op::VWritelaneB32) { lane_of(inst, 0) } else { None }
}

/// The lane that the last operand picks of the vector register at `place`.
fn lane_of(inst: &Inst, place: usize) -> Option<Location> {
    // The GPU reads only as many bits of the number as the wave size needs.
    let lane = inst.constant_at(2)? % u64::from(inst.machine.wave.lanes());
    Some(Location { lane: Some(lane as u8), ..Location::first_of(inst.register_at(place)?) })
}
