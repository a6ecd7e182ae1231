//! What is learnt of an opcode. These types mirror those of src/isa/gcn/form.rs.

use super::llvm::Mode;
use super::word::{Field, Word};

/// The text of a value that is no instruction.
pub const INVALID: &str = "?";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    Fixed(u8),
    Wave,
    By(Field, Vec<u8>),
}

/// A kind of value that a register field may hold, and a code of that kind to try.
pub const ACCEPTS: [(&str, u16); 10] = [
    ("VECTOR", 256),
    ("ODD", 257),
    ("SGPR", 0),
    ("VCC", 106),
    ("EXEC", 126),
    ("M0", 124),
    ("NULL", 125),
    ("SPECIAL", 253),
    ("LDS_DIRECT", 254),
    ("INLINE", 129),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub code: Field,
    pub flip: u16,
    pub width: Width,
    pub is_half: bool,
    pub high_bit: Option<u8>,
    /// The bits that negate, take the absolute value, and sign-extend.
    pub modifiers: [Option<u8>; 3],
    pub value: &'static str,
    pub accepts: Vec<&'static str>,
    pub access: &'static str,
    pub bank: Option<u8>,
    /// LLVM's name for its registers, if they end at v127.
    pub short_class: Option<String>,
}

impl Slot {
    pub fn with_code(&self, word: Word, code: u16) -> Word {
        word.with(&self.code, (code ^ self.flip).into())
    }

    pub fn accepts(&self, kind: &str) -> bool {
        self.accepts.contains(&kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Slot(Slot),
    List(Vec<Slot>),
    /// `key` is empty for an operand. `style` is Rust source.
    Number {
        key: String,
        field: Field,
        style: String,
        is_optional: bool,
    },
    Choice {
        key: String,
        field: Field,
        texts: Vec<String>,
    },
    Join,
}

impl Part {
    pub fn slots(&self) -> &[Slot] {
        match self {
            Self::Slot(slot) => std::slice::from_ref(slot),
            Self::List(slots) => slots,
            _ => &[],
        }
    }

    pub fn key(&self) -> &str {
        match self {
            Self::Number { key, .. } | Self::Choice { key, .. } => key,
            _ => "",
        }
    }

    pub fn bits(&self) -> Vec<u8> {
        let of_slot = |slot: &Slot| {
            let width = if let Width::By(field, _) = &slot.width {
                field.bits().collect()
            } else {
                Vec::new()
            };
            slot.code
                .bits()
                .chain(slot.high_bit)
                .chain(slot.modifiers.into_iter().flatten())
                .chain(width)
                .collect::<Vec<_>>()
        };
        match self {
            Self::Number { field, .. } | Self::Choice { field, .. } => field.bits().collect(),
            _ => self.slots().iter().flat_map(of_slot).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Form {
    /// For the form's name only.
    pub encoding: String,
    pub class: &'static str,
    pub words: u8,
    pub mask: u128,
    pub parts: Vec<Part>,
    /// Calls of the builder methods that set the rest.
    pub rest: String,
    /// LLVM's assembler refuses it on this GPU, or gives it another encoding.
    pub is_decode_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    pub name: String,
    /// The bits of the opcode, and what LLVM's assembler puts in those that mean nothing.
    pub value: u128,
    pub form: Form,
}

/// A row, with what it takes to decode more of it.
#[derive(Clone, Debug)]
pub struct Found {
    pub row: Row,
    pub opcode: u32,
    pub word: Word,
    pub mode: Mode,
    /// Whether its word is one that LLVM's encoder made for it.
    pub is_canonical: bool,
}
