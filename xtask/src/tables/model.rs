//! What is learnt of an opcode. These types mirror those of src/isa/gcn/tables/form.rs, and the
//! emitter writes an enum's variant by its name.

use super::encoding::{Class, Encoding, Extension};
use super::register::SourceModifiers;
use super::word::{Field, Word};

/// The text of a value that is no instruction.
pub const INVALID: &str = "?";

/// In 32-bit registers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    Fixed(u8),
    /// A bit for each lane.
    Wave,
    /// A width for each value of the field. 0 is `off`.
    By(Field, Vec<u8>),
}

/// A kind of value that a register field may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Vector,
    /// Vector registers that start at an odd number.
    Odd,
    Sgpr,
    Vcc,
    Exec,
    M0,
    Null,
    /// The read-only values, such as `src_scc`.
    Special,
    LdsDirect,
    Inline,
    Literal,
}

/// The type that an operand gives to a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Bf16,
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    PackedBf16,
    PackedF16,
    RawF16,
    SplatF16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Both,
    Read,
    Write,
}

/// A field that holds a register or a constant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    /// These bits, exclusive-or `flip`, give the code that a 9-bit source field would have.
    pub code: Field,
    pub flip: u16,
    pub width: Width,
    pub is_half: bool,
    /// The bit that picks the upper half of a register.
    pub high_bit: Option<u8>,
    pub modifiers: SourceModifiers<Option<u8>>,
    pub value: Type,
    pub kinds: Vec<Kind>,
    pub access: Access,
    /// Which pair of bits of gfx1250's `s_set_vgpr_msb` extends it.
    pub bank: Option<u8>,
    /// LLVM's name for its registers, if they end at v127.
    pub short_class: Option<String>,
}

impl Slot {
    pub fn with_code(&self, word: Word, code: u16) -> Word {
        word.with(&self.code, (code ^ self.flip).into())
    }

    pub fn takes(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    fn bits(&self) -> Vec<u8> {
        let mut bits: Vec<u8> = self.code.bits().collect();
        bits.extend(self.high_bit);
        bits.extend(self.modifiers.bits());
        if let Width::By(field, _) = &self.width {
            bits.extend(field.bits());
        }
        bits
    }
}

/// A value that is printed by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Named {
    pub value: u64,
    pub name: String,
}

/// How a number is printed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Style {
    Branch,
    Decimal,
    Delay,
    Depctr { has_hold: bool },
    GprIndex,
    HardwareRegister(Vec<Named>),
    Hex,
    Lanes,
    Literal(Type),
    Message(Vec<Named>),
    SignedDecimal,
    SignedHex,
    Small,
    Swizzle,
    Version,
    Waitcnt,
}

/// An operand or a modifier. An operand's `key` is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Slot(Slot),
    /// An image's addresses.
    List(Vec<Slot>),
    Number {
        key: String,
        field: Field,
        style: Style,
        is_optional: bool,
    },
    /// A text for each value of the field.
    Choice {
        key: String,
        field: Field,
        texts: Vec<String>,
    },
    /// Where a pair's second mnemonic goes.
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

    /// Whether it is a literal that is part of the encoding.
    fn is_literal(&self) -> bool {
        matches!(self, Self::Number { style: Style::Literal(_), .. })
    }

    /// Every bit of the instruction that it depends on.
    pub fn bits(&self) -> Vec<u8> {
        match self {
            Self::Number { field, .. } | Self::Choice { field, .. } => field.bits().collect(),
            _ => self.slots().iter().flat_map(Slot::bits).collect(),
        }
    }
}

/// A register that an instruction uses without naming it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Implicit {
    Vcc,
    Scc,
    Exec,
    M0,
    Mode,
    FlatScratch,
}

/// Whether the next instruction runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flow {
    Continues,
    Calls,
    MayLeave,
    Leaves,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Form {
    pub encoding: Encoding,
    pub extension: Option<Extension>,
    pub class: Class,
    /// Its length, without a literal that a source field asks for.
    pub words: u8,
    /// The bits that must be as the row's value has them.
    pub mask: u128,
    pub parts: Vec<Part>,
    /// The lower of the two bits that mark DPP8 by being different.
    pub dpp8_bit: Option<u8>,
    pub reads: Vec<Implicit>,
    pub writes: Vec<Implicit>,
    pub flow: Flow,
    pub has_two_spaces: bool,
    /// The wave size that it exists in, if not both of the GPU's.
    pub only_wave: Option<u8>,
    pub is_true16: bool,
    /// LLVM's assembler refuses it on this GPU, or gives it another encoding.
    pub is_decode_only: bool,
}

impl Form {
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.parts.iter().flat_map(Part::slots)
    }

    /// Whether its last part is a branch's offset.
    pub fn is_branch(&self) -> bool {
        matches!(self.parts.last(), Some(Part::Number { style: Style::Branch, .. }))
    }

    /// The lowest bit of each source field that can ask for a literal after the instruction.
    pub fn literal_sources(&self) -> u64 {
        if self.parts.iter().any(Part::is_literal) {
            return 0;
        }
        let mut sources = 0;
        for slot in self.slots() {
            if slot.takes(Kind::Literal)
                && let Some(bit) = slot.code.bit_at(0)
            {
                sources |= 1 << bit;
            }
        }
        sources
    }
}

/// One encoding of one mnemonic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    pub mnemonic: String,
    /// The bits of the opcode, and what LLVM's assembler puts in those that mean nothing.
    pub value: u128,
    pub form: Form,
}

impl Row {
    pub fn matches(&self, word: Word) -> bool {
        (word.low() ^ self.value) & self.form.mask == 0
    }
}
