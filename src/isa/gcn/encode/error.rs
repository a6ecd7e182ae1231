//! Why operands and modifiers cannot be encoded.

use super::allowed::forbidden::Forbidden;
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::register::NoCode;
use crate::target::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum EncodeError {
    #[error("an operand is missing")]
    MissingOperand,
    #[error("expected `::` here")]
    MissingJoin,
    #[error("`{key}:` is missing")]
    MissingKey { key: &'static str },
    #[error("a modifier like `{example}` is missing")]
    MissingModifier { example: &'static str },
    #[error("this instruction takes no such operand or modifier")]
    Unexpected,
    #[error("there are too many addresses")]
    TooManyAddresses,
    #[error("this contradicts another operand or modifier, which shares its bits")]
    Contradiction,
    #[error("these operands cannot be encoded together")]
    OtherInstruction,

    #[error("this is no register or constant of {0}")]
    UnknownOperand(Gpu),
    #[error("there are no such registers; they run from 0 to {last}")]
    RegistersOutOfRange { last: u16 },
    #[error("{count} scalar registers must start at a multiple of {alignment}")]
    MisalignedScalars { count: u16, alignment: u16 },
    #[error("on this GPU, several vector registers must start at an even number")]
    MisalignedVectors,
    #[error("in this encoding, the vector registers end at v127")]
    PastShortRegisters,
    #[error("under the `s_set_vgpr_msb` that is in force, this operand starts at v{first}")]
    OtherBank { first: u16 },
    #[error("before gfx90a, memory cannot reach accumulation registers")]
    AccumulatorInMemory,
    #[error("this register cannot be encoded here")]
    CodeDoesNotFit,
    #[error("this operand must be a register")]
    NeedsRegister,
    #[error("this operand must be a vector register")]
    NeedsVector,
    #[error("this operand cannot be a vector register")]
    TakesNoVector,
    #[error("this operand cannot be that register")]
    TakesOtherRegisters,
    #[error("this operand is one register")]
    NeedsOneRegister,
    #[error("this operand is {0} registers")]
    NeedsRegisters(u8),
    #[error("with these modifiers, this takes {0} registers")]
    ModifiersNeedRegisters(u8),
    #[error("this operand is not half a register")]
    TakesNoHalf,
    #[error("this operand is 16 bits; add `.l` or `.h`")]
    NeedsHalf,
    #[error("this operand can only be a low half")]
    NeedsLowHalf,
    #[error("this operand cannot take sext(...)")]
    TakesNoSignExtension,
    #[error("this operand cannot take negation")]
    TakesNoNegation,
    #[error("this operand cannot take |...|")]
    TakesNoAbsoluteValue,

    #[error("this number does not fit the operand")]
    NumberDoesNotFit,
    #[error("expected a number that fits the operand")]
    NeedsNumber,
    #[error("no inline constant has these bits in the operand's type")]
    NoSuchInlineConstant,
    #[error(
        "this operand takes no literal on this GPU, only an inline constant such as -16 to 64 or 1.0"
    )]
    TakesNoLiteral,
    #[error("this needs a 64-bit literal, which this instruction cannot have")]
    TakesNoWideLiteral,
    #[error("an instruction has room for only one literal")]
    TwoLiterals,
    #[error("the literals differ in size")]
    LiteralSizesDiffer,

    #[error("this must be from {least} to {most}")]
    OutOfRange { least: i64, most: i64 },
    #[error("this is not a valid value here")]
    InvalidValue,
    #[error("expected something like `{example}`")]
    InvalidName { example: &'static str },
    #[error("this is not a valid value; write one like `{example}`")]
    InvalidModifier { example: &'static str },

    #[error(transparent)]
    Forbidden(#[from] Forbidden),
}

impl EncodeError {
    pub(super) fn of_register(reason: NoCode, machine: Machine) -> Self {
        match reason {
            NoCode::Unknown => Self::UnknownOperand(machine.gpu),
            NoCode::OutOfRange { last } => Self::RegistersOutOfRange { last },
            NoCode::Misaligned { count, alignment } => Self::MisalignedScalars { count, alignment },
        }
    }

    /// The error, blamed on the argument with this index.
    pub(super) fn at(self, argument: usize) -> Rejection {
        Rejection { error: self, argument: Some(argument) }
    }
}

/// An error, and the argument that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rejection {
    pub error: EncodeError,
    /// `None` if one is missing, or if no single one is wrong.
    pub argument: Option<usize>,
}

impl From<EncodeError> for Rejection {
    fn from(error: EncodeError) -> Self {
        Self { error, argument: None }
    }
}
