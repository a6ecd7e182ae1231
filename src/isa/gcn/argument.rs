//! The values that follow a mnemonic: operands and modifiers, apart from any encoding or GPU.
//!
//! They are what the parser makes of text and what the decoder makes of bits. The encoder takes
//! them, and rules compare and capture them. A number has no type until a field gives it one, so
//! `1.0` is the same argument in `v_add_f16` as in `v_add_f64`.

use super::immediate::symbolic::{Call, Symbolic};
use super::immediate::wait::WaitCount;
use super::modifier::Modifier;
use super::number::Number;
use crate::isa::operand::{Operand, Register, SourceModifiers, Value};

/// One operand or modifier.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Argument {
    Plain(Plain),
    /// An image's addresses, in brackets.
    Addresses(Vec<Plain>),
    Symbolic(Symbolic),
    Modifier(Modifier),
    /// `a16`, `scc` and `null` each name a register and a modifier. Their place says which.
    RegisterOrModifier(Register, Modifier),
    /// `key:value`, where the value is none of that modifier's. The instruction says what is
    /// wrong with it, or takes it for the value that is never printed, as in `clamp:0`.
    Keyed {
        key: String,
        number: Option<i128>,
    },
    /// The `::` between the halves of a VOPD pair.
    Join,
}

/// A register, a number or `off`, with what is done to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plain {
    pub content: Content,
    pub modifiers: SourceModifiers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Content {
    Off,
    /// A register that fits any width, such as `null`, has a count of 1.
    Register(Register),
    Numeral(Numeral),
    /// An inline constant that has these bits in the operand's type.
    Inline(u64),
    /// A literal that has these bits in the operand's type.
    Literal(u64),
    /// A number for any field, even one whose values have names.
    Immediate(i64),
    /// Text or bits that mean nothing. No field takes it.
    Invalid,
}

/// A number, and whether it must be a literal although an inline constant would do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Numeral {
    pub number: Number,
    pub forced: Option<LiteralSize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LiteralSize {
    /// `lit(...)`
    OneWord,
    /// `lit64(...)`
    TwoWords,
}

impl LiteralSize {
    pub fn words(self) -> usize {
        match self {
            Self::OneWord => 1,
            Self::TwoWords => 2,
        }
    }
}

impl From<Number> for Numeral {
    #[inline]
    fn from(number: Number) -> Self {
        Self { number, forced: None }
    }
}

impl From<Content> for Plain {
    fn from(content: Content) -> Self {
        Self { content, modifiers: SourceModifiers::NONE }
    }
}

impl From<Operand> for Plain {
    fn from(operand: Operand) -> Self {
        let content = match operand.value {
            Value::Register(register) => Content::Register(register),
            Value::Inline(bits) => Content::Inline(bits),
            Value::Literal(bits) => Content::Literal(bits),
            Value::Immediate(number) => Content::Immediate(number),
            Value::Off => Content::Off,
            Value::Swizzled { .. } => Content::Invalid,
        };
        Self { content, modifiers: operand.modifiers }
    }
}

impl From<Content> for Argument {
    fn from(content: Content) -> Self {
        Self::Plain(content.into())
    }
}

impl From<Number> for Argument {
    fn from(number: Number) -> Self {
        Content::Numeral(number.into()).into()
    }
}

impl From<WaitCount> for Argument {
    fn from(count: WaitCount) -> Self {
        Self::of_calls(vec![Call::Wait(count)])
    }
}

impl Plain {
    fn has_value_of(self, other: Self) -> bool {
        let has_same_content = match (self.content, other.content) {
            (Content::Numeral(own), Content::Numeral(other)) => {
                own.forced == other.forced && own.number.has_value_of(other.number)
            }
            (own, other) => own == other,
        };
        has_same_content && self.modifiers == other.modifiers
    }
}

impl Argument {
    /// What it is in the place of a register or a number.
    pub fn as_plain(&self) -> Plain {
        match *self {
            Self::Plain(plain) => plain,
            Self::RegisterOrModifier(register, _) => Content::Register(register).into(),
            _ => Content::Invalid.into(),
        }
    }

    /// The registers that it names, whatever is done to their value.
    pub fn as_register(&self) -> Option<Register> {
        match self.as_plain().content {
            Content::Register(register) => Some(register),
            _ => None,
        }
    }

    /// What it is in the place of a modifier.
    pub fn as_modifier(&self) -> Option<Modifier> {
        match *self {
            Self::Modifier(modifier) | Self::RegisterOrModifier(_, modifier) => Some(modifier),
            _ => None,
        }
    }

    /// The number, if it is nothing more than one.
    pub fn as_number(&self) -> Option<Number> {
        match *self {
            Self::Plain(Plain {
                content: Content::Numeral(Numeral { number, forced: None }),
                modifiers: SourceModifiers::NONE,
            }) => Some(number),
            _ => None,
        }
    }

    fn of_calls(calls: Vec<Call>) -> Self {
        Self::Symbolic(Symbolic::Calls(calls))
    }

    fn as_calls(&self) -> Option<&[Call]> {
        match self {
            Self::Symbolic(Symbolic::Calls(calls)) => Some(calls),
            _ => None,
        }
    }

    /// The count, if it is a wait for just one.
    pub fn as_wait_count(&self) -> Option<WaitCount> {
        match *self.as_calls()? {
            [Call::Wait(count)] => Some(count),
            _ => None,
        }
    }

    /// Each field of a wait or a delay, as an argument of its own. Any other argument is one field.
    pub fn fields(&self) -> Vec<Self> {
        match self.as_calls() {
            Some(calls) => calls.iter().map(|&call| Self::of_calls(vec![call])).collect(),
            None => vec![self.clone()],
        }
    }

    /// The wait or the delay that has these fields. `None` if one is something else, or there is none.
    pub fn from_fields(fields: impl Iterator<Item = Self>) -> Option<Self> {
        let mut calls = Vec::new();
        for field in fields {
            calls.extend(field.as_calls()?);
        }
        if calls.is_empty() { None } else { Some(Self::of_calls(calls)) }
    }

    /// The key, if it is written `key:value`.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Modifier(modifier) if modifier.has_value() => Some(modifier.key()),
            Self::Keyed { key, .. } => Some(key),
            _ => None,
        }
    }

    /// The integer, if it is written `key:integer`.
    pub fn keyed_integer(&self) -> Option<i128> {
        match self {
            Self::Modifier(modifier) => modifier.number()?.integer(),
            Self::Keyed { number, .. } => *number,
            _ => None,
        }
    }

    /// Whether it stands for `decoded`, in whichever radix its numbers are written.
    pub fn has_value_of(&self, decoded: &Self) -> bool {
        match *decoded {
            Self::Plain(Plain { content: Content::Invalid, .. }) => false,
            Self::Plain(plain) => self.as_plain().has_value_of(plain),
            Self::Modifier(modifier) => {
                self.as_modifier().is_some_and(|own| own.has_value_of(modifier))
            }
            _ => self == decoded,
        }
    }
}
