//! Why a GCN site is not rewritten.

use std::fmt::{self, Display};

use super::growth::Growth;
use crate::error::{Error, ErrorKind};
use crate::graph::{Function, Opacity};
use crate::isa::gcn::{Erratum, Inst};
use crate::isa::{Instruction, Register};
use crate::position::Address;
use crate::target::Gpu;

/// Why a site is refused, or all those of a function or of an object. The variants are in the order of the checks.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the word at {address:#x} is no instruction of {gpu}, {IN_DOUBT}")]
    UnknownWord { address: Address, gpu: Gpu },
    #[error("a branch goes to {0:#x}, inside an instruction, {IN_DOUBT}")]
    BranchIntoInstruction(Address),
    #[error("the function's addresses take too many steps to follow, so any change may break one")]
    TooComplex,
    #[error("the replacement takes {size} bytes, but the match has only {room}, and {growth}")]
    TooLong { size: usize, room: usize, growth: Growth },
    #[error(
        "the replacement is longer than the match, but no code of this function can move, because {0}"
    )]
    OpaqueFunction(Obscurity),
    #[error("the match lies in data that the function takes the address of, which cannot grow")]
    GrowsData,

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
    #[error(
        "it would change what `{step}` does, which is part of the address calculation of the {}",
        placed(.jump)
    )]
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
        "{} {} ({}), and `{}` has one",
        .inst.machine.gpu,
        .erratum.effect(),
        .erratum.name(),
        .inst.text()
    )]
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
    #[error(
        "`{writer}` would overwrite {register}, which is live there; save and restore it, or use an instruction that leaves it alone"
    )]
    Clobbers { writer: Instruction, register: Register },
    #[error("an `s_set_vgpr_msb` is in force, so `{0}` would use other registers than it names")]
    BankedRegisters(Instruction),
    #[error("{0} was dead after the match, but the replacement of some site needs its value")]
    NoLongerDead(Register),

    #[error(
        "the temporary {0} holds a value that is needed where the replacement starts or branches to"
    )]
    TemporaryIsLive(Register),
    #[error(
        "a memory operation may still use the temporary {0} after the replacement; end it with a wait"
    )]
    TemporaryInFlight(Register),
    #[error("the temporary {0} would have to keep its value across a call")]
    TemporaryAcrossCall(Register),
    #[error(
        "the replacement needs {needed} {kind} registers, but the function's own code and the kernel's descriptor give it {given}, and {growth}"
    )]
    TooFewRegisters { kind: RegisterKind, needed: u32, given: u32, growth: Growth },
    #[error("no {kind} registers are left: too few are dead there, and the limit is {most}")]
    NoRegistersLeft { kind: RegisterKind, most: u32 },
    #[error(
        "no {0} registers are left in this helper, and kernels that are linked later may call it; link the object first"
    )]
    UnknownCallers(RegisterKind),
    #[error(
        "with {vgprs} vector registers, a work-group of {work_items} of kernel `{kernel}` would no longer fit; the largest that fits is {fits}"
    )]
    WorkGroupTooLarge { kernel: String, vgprs: u32, work_items: u32, fits: u32 },

    /// There is at least one.
    #[error("{}", .0[0].reason)]
    Hazards(Vec<Unmended>),
    /// It has the reason why a function cannot get the remedies that it needs.
    #[error("{0}")]
    CannotMend(String),
    #[error("the function's hazards take too many steps to follow")]
    HazardsUnsettled,

    #[error("the {} would no longer reach its target, and has no longer form", placed(.0))]
    OutOfReach(Instruction),
    #[error("the {} must become a jump through registers to reach its target, but {cause}", placed(.branch))]
    NoFarJump { branch: Instruction, cause: Box<Refusal> },
    #[error("the function's branches were not settled after the limit of {0} rounds")]
    Unsettled(usize),
    #[error(
        "the code before the kernel's second entry would take {size} bytes, past the limit of {limit} that preloaded arguments set"
    )]
    PrologueTooLong { size: usize, limit: usize },
    #[error(
        "the word at {0:#x} may be data, but reads as a branch whose offset would have to change"
    )]
    BranchInData(Address),
    #[error("the distance that the {} adds to an address would change, but no number in the code can be changed to match", placed(.0))]
    UnknownDistance(Instruction),
    #[error("the patched code reads as `{}`, which is not what was planned", .0.text())]
    Misread(Inst),

    #[error("it depends on its place, and {0}")]
    DependsOnPlace(Obscurity),
    #[error("the object cannot grow, because of function `{function}`: {cause}")]
    OtherFunction { function: String, cause: Box<Refusal> },
    #[error("it lies in no section that can be laid out again")]
    OutsideCodeSections,
    #[error(transparent)]
    Object(#[from] Error),
}

/// A hazard that a site makes, and that cannot be mended.
#[derive(Debug)]
pub(crate) struct Unmended {
    /// The index of the site's first instruction.
    pub site: usize,
    pub reason: String,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Object(error) => error,
            _ => Self::new(ErrorKind::Refused, refusal),
        }
    }
}

const IN_DOUBT: &str = "so the kernel's instruction boundaries are in doubt";

fn placed(instruction: &Instruction) -> String {
    format!("`{instruction}` at {:#x}", instruction.address())
}

/// Why a function must keep its distance from everything else.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tie {
    /// It is opaque, and reads the program counter or branches out.
    Opaque(Obscurity),
    /// This instruction adds a distance that is not in a number of its own.
    Distance(Instruction),
}

impl From<Tie> for Refusal {
    fn from(tie: Tie) -> Self {
        match tie {
            Tie::Opaque(obscurity) => Self::DependsOnPlace(obscurity),
            Tie::Distance(addition) => Self::UnknownDistance(addition),
        }
    }
}

/// Why a function is opaque, with the instruction that makes it so.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Obscurity {
    opacity: Opacity,
    culprit: Option<Instruction>,
}

impl Obscurity {
    pub fn of(function: &Function) -> Option<Self> {
        let opacity = function.opacity()?;
        let mut culprit = None;
        if let Opacity::UnknownJump(address) | Opacity::UnknownAddress(address) = opacity {
            culprit = function.body.index_at(address).map(|index| function.body.instruction(index));
        }
        Some(Self { opacity, culprit })
    }
}

impl Display for Obscurity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.opacity, &self.culprit) {
            (Opacity::UnknownJump(_), Some(jump)) => {
                write!(f, "the targets of the jump {} are not known", placed(jump))
            }
            (_, Some(user)) => {
                write!(
                    f,
                    "the {} uses the program counter in a way that is not followed",
                    placed(user)
                )
            }
            (opacity, None) => opacity.fmt(f),
        }
    }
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
