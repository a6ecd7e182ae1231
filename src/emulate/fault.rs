//! The ways in which a kernel is stopped.

use std::fmt::{self, Display};

use crate::error::{Error, Remedy};
use crate::isa::{Counter, Instruction, Register};
use crate::position::Address;
use crate::target::Gpu;
use crate::text::counted;

/// Why a launch gave no result. After either, every buffer is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The kernel could not be started, as when its arguments are wrong.
    #[error(transparent)]
    Launch(#[from] Error),
    /// It started, and did something that is wrong or that the emulator cannot follow.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// What a kernel did wrong. It displays as a name in lower case, such as `missing-wait`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// The bits are no instruction of this GPU, or one whose operands it does not allow.
    InvalidInstruction,
    /// The GPU has the instruction, but the emulator does not model it.
    NotModelled,
    /// It names a register that the kernel's descriptor does not give it.
    Register,
    /// It uses what a load has yet to write.
    MissingWait,
    /// It reads, writes or jumps outside the memory that the kernel has.
    Memory,
    /// It traps, halts or asks the host for help.
    Trap,
    /// The work-group can never end.
    Deadlock,
    /// It is past a limit on instructions.
    Limit,
}

impl Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InvalidInstruction => "invalid-instruction",
            Self::NotModelled => "not-modelled",
            Self::Register => "register",
            Self::MissingWait => "missing-wait",
            Self::Memory => "memory",
            Self::Trap => "trap",
            Self::Deadlock => "deadlock",
            Self::Limit => "limit",
        })
    }
}

/// One wave of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WaveId {
    /// The ids of its work-group.
    pub group: [u32; 3],
    /// Its number in that group.
    pub index: u32,
}

impl Display for WaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.group;
        write!(f, "wave {} of work-group ({x}, {y}, {z})", self.index)
    }
}

/// Where a kernel was stopped, and why.
#[derive(Clone, thiserror::Error)]
#[error("{wave}, at {:#x}, `{instruction}`: {cause}", instruction.address().get())]
pub struct Fault {
    pub(super) wave: WaveId,
    pub(super) instruction: Box<Instruction>,
    pub(super) cause: Cause,
}

/// This is what `?` in `main` and `unwrap` print, so it reads as the message does.
impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl Fault {
    /// What went wrong.
    pub fn kind(&self) -> FaultKind {
        self.cause.kind()
    }

    /// The wave that was stopped.
    pub fn wave(&self) -> WaveId {
        self.wave
    }

    /// The instruction at which it was stopped, with the address that a listing gives it.
    pub fn instruction(&self) -> Instruction {
        *self.instruction
    }

    /// The limit that it ran into, if it did.
    pub fn remedy(&self) -> Option<Remedy> {
        match self.cause {
            Cause::Limit { name, .. } => Some(Remedy::RaiseLimit(name)),
            _ => None,
        }
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Reads,
    Writes,
}

/// Some bytes that one lane reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reach {
    pub verb: Verb,
    pub address: u64,
    pub bytes: usize,
}

impl Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.verb == Verb::Reads { "reads" } else { "writes" };
        write!(f, "it {verb} {} at {:#x}", counted(self.bytes, "byte"), self.address)
    }
}

/// A fault without its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0} has no such instruction")]
    Lacks(Gpu),
    #[error("{gpu} does not allow it: {reason}")]
    Forbidden { gpu: Gpu, reason: Box<str> },
    #[error("it reads more scalar values than the {limit} that the constant bus of {gpu} carries")]
    ConstantBus { gpu: Gpu, limit: usize },
    #[error("the emulator does not model this instruction")]
    NotModelled,
    #[error("{register} is outside the {count} registers of its kind that the descriptor gives")]
    Register { register: Register, count: u32 },
    #[error("the wave has given back its vector registers, with MSG_DEALLOC_VGPRS")]
    VectorsGivenBack,
    #[error(
        "{register} is used before a wait for {counter} has ended the load at {:#x}",
        load.get()
    )]
    MissingWait { register: Register, counter: Counter, load: Address },
    #[error("{reach} of LDS before the load into it has been waited for")]
    LdsInFlight { reach: Reach },
    #[error("{reach}, which is outside every buffer{hint}")]
    OutsideBuffers { reach: Reach, hint: Box<str> },
    #[error("{reach}, in {buffer}, which is read-only")]
    ReadOnly { reach: Reach, buffer: Box<str> },
    #[error("{reach} of LDS, and the work-group has {size} bytes")]
    OutsideLds { reach: Reach, size: usize },
    #[error("{reach}, which is outside the {size} bytes of scratch memory that each lane has")]
    OutsideScratch { reach: Reach, size: usize },
    #[error("{0}, which is not aligned as this instruction needs")]
    Misaligned(Reach),
    #[error("it goes on to {0:#x}, which is outside the code")]
    OutsideCode(u64),
    #[error("it uses a symbol that this object does not define; link it with the one that does")]
    Undefined,
    #[error("the kernel traps")]
    Trap,
    #[error("the kernel interrupts the host, as it does to trap, to abort or to print")]
    Interrupt,
    #[error("deadlock: no wave of the work-group can pass its barrier")]
    StuckAtBarrier,
    #[error(
        "deadlock: the work-group repeats itself with nothing changing, so only the limit on \
         instructions would end it; work-groups run in order, and cannot wait for a later one"
    )]
    Spinning,
    #[error("deadlock: it waits for other work-groups, which do not run at the same time")]
    WaitsForGrid,
    #[error(
        "this is past the limit of {most} instructions; if the kernel does end, raise `{name}`"
    )]
    Limit { name: &'static str, most: u64 },
}

impl Cause {
    pub fn kind(&self) -> FaultKind {
        match self {
            Self::Lacks(_) | Self::Forbidden { .. } | Self::ConstantBus { .. } => {
                FaultKind::InvalidInstruction
            }
            Self::NotModelled => FaultKind::NotModelled,
            Self::Register { .. } | Self::VectorsGivenBack => FaultKind::Register,
            Self::MissingWait { .. } | Self::LdsInFlight { .. } => FaultKind::MissingWait,
            Self::OutsideBuffers { .. }
            | Self::ReadOnly { .. }
            | Self::OutsideLds { .. }
            | Self::OutsideScratch { .. }
            | Self::Misaligned(_)
            | Self::Undefined
            | Self::OutsideCode(_) => FaultKind::Memory,
            Self::Trap | Self::Interrupt => FaultKind::Trap,
            Self::StuckAtBarrier | Self::Spinning | Self::WaitsForGrid => FaultKind::Deadlock,
            Self::Limit { .. } => FaultKind::Limit,
        }
    }
}

/// The result of one instruction, or of a part of one. The cause is boxed to keep it small.
pub(crate) type Outcome<T = ()> = Result<T, Box<Cause>>;
