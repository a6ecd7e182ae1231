//! Why a GCN site is not rewritten.

use std::fmt::{self, Display};

use crate::isa::gcn::{Erratum, Inst};
use crate::isa::{Instruction, Register};
use crate::position::Address;
use crate::target::Gpu;

/// Why one site is refused. The variants are in the order of the checks.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the word at {address:#x} is no instruction of {gpu}, {IN_DOUBT}")]
    UnknownWord { address: Address, gpu: Gpu },
    #[error("a branch goes to {0:#x}, inside an instruction, {IN_DOUBT}")]
    BranchIntoInstruction(Address),
    #[error("the function's addresses take too many steps to follow, so any change may break one")]
    TooComplex,
    #[error("the replacement takes {size} bytes, but the match has only {room}")]
    TooLong { size: usize, room: usize },

    #[error("a branch lands inside the match, at {0:#x}")]
    BranchLandsInside(Address),
    #[error(
        "the code has a second entry inside the match, at {0:#x}: a global label, or the start after preloaded arguments"
    )]
    EntryInside(Address),
    #[error("the match crosses the end of a function or block, at `{end}`")]
    CrossesEnd { end: Instruction },
    #[error(
        "the targets of the {} are not known, so it may be that this branch lands inside the match",
        placed(.jump)
    )]
    UnknownJump { jump: Instruction },
    #[error(
        "a relocation fills in the field at {0:#x}, which the replacement would move or change"
    )]
    ChangesRelocatedField(Address),
    #[error("the new branch goes to {0:#x}, where no instruction of this function starts")]
    StrayBranch(Address),
    #[error(
        "it would change what `{step}` does, which is part of the address calculation of the `{}` at {:#x}",
        .start.mnemonic().unwrap_or_default(),
        .start.address()
    )]
    ChangesPcArithmetic { step: Instruction, start: Instruction },
    #[error("changing `{step}` would change the address calculation of the {}", placed(.jump))]
    ChangesJumpAddress { step: Instruction, jump: Instruction },

    #[error(
        "it would change the number or kind of instructions that the `s_clause` at {0:#x} counts"
    )]
    ChangesClause(Address),
    #[error("the new `{clause}` would take in {member}")]
    InvalidNewClause { clause: Instruction, member: InvalidMember },
    #[error("it would change the number or kind of instructions that an `s_delay_alu` counts")]
    ChangesDelay,

    #[error(
        "`{}` reads {values} scalar values, but the constant bus of {} carries {limit}",
        .inst.text(),
        .inst.machine.gpu
    )]
    ConstantBus { inst: Inst, values: usize, limit: usize },
    #[error(
        "the replacement needs {needed} {kind} registers, but the function's own code and the kernel's descriptor give it {given}"
    )]
    TooFewRegisters { kind: RegisterKind, needed: u16, given: u32 },
    #[error("{} {}, and `{}` has one", .inst.machine.gpu, .erratum.effect(), .inst.text())]
    MeetsErratum { inst: Inst, erratum: Erratum },

    #[error(
        "two instructions write {0}, which may be read afterwards, and the replacement has them in another order"
    )]
    ReordersLiveResult(Register),
    #[error(
        "an `s_set_gpr_idx_on` is in force, so the register that an operand means depends on its place; replace only the mnemonic"
    )]
    IndexedOperands,
    #[error("`{writer}` would also write scc, which the {} reads", placed(.reader))]
    AddsSccWrite { writer: Instruction, reader: Instruction },
    #[error("`{writer}` also wrote scc, which the {} reads", placed(.reader))]
    DropsSccWrite { writer: Instruction, reader: Instruction },
}

const IN_DOUBT: &str = "so the kernel's instruction boundaries are in doubt";

fn placed(instruction: &Instruction) -> String {
    format!("`{instruction}` at {:#x}", instruction.address())
}

/// What a new `s_clause` would count, but must not.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidMember {
    #[error("the end of the function")]
    EndOfFunction,
    #[error("`{0}`, which is rewritten too")]
    Rewritten(Instruction),
    #[error("`{0}`, but a clause has one kind of memory or vector instruction")]
    OtherKind(Instruction),
}

/// The registers of which a kernel is given a number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RegisterKind {
    Vector,
    Accumulation,
    Scalar,
}

impl Display for RegisterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vector => "vector",
            Self::Accumulation => "accumulation",
            Self::Scalar => "scalar",
        })
    }
}
