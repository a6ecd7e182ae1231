//! How an instruction's bits map to its operands. The tables are made of these types.

use super::encoding::{Encoding, Extension};
use crate::isa::gcn::Machine;
use crate::target::WaveSize;

/// The longest instruction: an image sample with 13 addresses.
pub(crate) type Words = [u32; 5];

/// A mnemonic, with its encodings on each GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    /// A VOPD pair has both of its mnemonics, joined by ` :: `.
    pub mnemonic: &'static str,
    pub rows: &'static [Row],
    /// The indexes of the operations in a pair.
    pub(super) halves: Option<[u16; 2]>,
}

/// One encoding of a mnemonic, on the GPUs that share it.
#[derive(Debug)]
pub(crate) struct Row {
    /// The index of its set of GPUs.
    pub(super) gpus: u8,
    /// The index of its operation.
    pub(super) op: u16,
    /// The opcode's number, as AMD's manuals give it.
    pub(super) number: u16,
    pub form_id: FormId,
}

/// The index of a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormId(pub u16);

/// The unit that runs a GCN instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Branches, waits, barriers and messages.
    Control,
    /// Scalar arithmetic.
    Scalar,
    /// Scalar loads and stores.
    ScalarMemory,
    /// Vector arithmetic.
    Vector,
    /// Vector arithmetic on the slower unit for roots, reciprocals and the like.
    Transcendental,
    /// MFMA and WMMA.
    Matrix,
    /// Interpolation of a pixel's attributes.
    Interpolation,
    /// The local and global data shares.
    Lds,
    /// Memory through a buffer's descriptor.
    Buffer,
    /// Memory by address: flat, global and scratch.
    Flat,
    /// Images and samplers.
    Image,
    /// A shader's output.
    Export,
}

/// Whether the next instruction runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Continues,
    Calls,
    MayLeave,
    Leaves,
}

/// Registers that an instruction uses without naming them.
pub(crate) mod implicit {
    pub const VCC: u8 = 1;
    pub const SCC: u8 = 2;
    pub const EXEC: u8 = 4;
    pub const M0: u8 = 8;
    pub const MODE: u8 = 16;
    pub const FLAT_SCRATCH: u8 = 32;
}

const MOST_PARTS: usize = 16;

/// The layout of an instruction, which many opcodes can share: everything but the opcode's number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub encoding: Encoding,
    pub extension: Option<Extension>,
    pub class: Class,
    /// Its length, without a literal that a source field asks for.
    pub words: u8,
    /// The bits of the row's value that must be as it has them.
    pub mask: u128,
    /// The value of a row whose opcode has the number 0.
    value: u128,
    /// Where the opcode's number goes.
    opcode: [Run; 2],
    /// Held in place: with pointers, the loader would have to rewrite the table at each start.
    parts: [u16; MOST_PARTS],
    part_count: u8,
    /// Whether its last part is a branch's offset.
    pub is_branch: bool,
    /// The lowest bit of each source field that can ask for a literal.
    pub sources: u64,
    /// The lower of the two bits that mark DPP8 by being different.
    pub dpp8: Option<u8>,
    /// The registers of [`implicit`] that it uses.
    pub reads: u8,
    pub writes: u8,
    pub flow: Flow,
    /// The wave size that it exists in, if not both.
    pub(super) wave: Option<WaveSize>,
    /// On gfx12, a form with halves of registers. It stands in where the form without them cannot.
    pub is_true16: bool,
    /// Whether one of its slots ends at v127.
    pub has_short_slots: bool,
    /// LLVM prints two spaces after the mnemonic.
    pub has_two_spaces: bool,
    /// LLVM reads it but never writes it, and nor do we.
    pub is_decode_only: bool,
}

/// A form with nothing special, to which the builder methods add.
pub(super) const fn form(
    encoding: Encoding,
    class: Class,
    words: u8,
    opcode: [Run; 2],
    mask: u128,
    value: u128,
    part_indexes: &[u16],
) -> Form {
    let mut parts = [0; MOST_PARTS];
    let mut index = 0;
    while index < part_indexes.len() {
        parts[index] = part_indexes[index];
        index += 1;
    }
    Form {
        encoding,
        extension: None,
        class,
        words,
        mask,
        value,
        opcode,
        parts,
        part_count: part_indexes.len() as u8,
        is_branch: false,
        sources: 0,
        dpp8: None,
        reads: 0,
        writes: 0,
        flow: Flow::Continues,
        wave: None,
        is_true16: false,
        has_short_slots: false,
        has_two_spaces: false,
        is_decode_only: false,
    }
}

impl Form {
    pub(super) const fn literal_from(self, sources: u64) -> Self {
        Self { sources, ..self }
    }

    pub(super) const fn extended(self, extension: Extension) -> Self {
        Self { extension: Some(extension), ..self }
    }

    pub(super) const fn dpp8(self, bit: u8) -> Self {
        Self { extension: Some(Extension::Dpp8), dpp8: Some(bit), ..self }
    }

    pub(super) const fn branch(self) -> Self {
        Self { is_branch: true, ..self }
    }

    pub(super) const fn reads(self, reads: u8) -> Self {
        Self { reads, ..self }
    }

    pub(super) const fn writes(self, writes: u8) -> Self {
        Self { writes, ..self }
    }

    pub(super) const fn flow(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    pub(super) const fn only_in(self, wave: WaveSize) -> Self {
        Self { wave: Some(wave), ..self }
    }

    pub(super) const fn true16(self) -> Self {
        Self { is_true16: true, ..self }
    }

    pub(super) const fn with_short_slots(self) -> Self {
        Self { has_short_slots: true, ..self }
    }

    pub(super) const fn two_spaces(self) -> Self {
        Self { has_two_spaces: true, ..self }
    }

    pub(super) const fn decode_only(self) -> Self {
        Self { is_decode_only: true, ..self }
    }

    #[inline]
    pub fn part_indexes(&self) -> &[u16] {
        &self.parts[..self.part_count.into()]
    }

    /// The value of a row whose opcode has this number.
    #[inline]
    pub(super) fn value_with(&self, number: u16) -> u128 {
        let mut value = self.value;
        for Run { low, width, place } in self.opcode {
            value |= u128::from(number >> place & ((1 << width) - 1)) << low;
        }
        value
    }
}

/// An operand, or a modifier.
#[derive(Debug)]
pub(crate) enum Part {
    Slot(Slot),
    /// An image's addresses, in brackets if more than one is used.
    List(&'static [Slot]),
    /// An operand has no key. An optional one is left out when it is 0.
    Number {
        key: &'static str,
        bits: Bits,
        style: Style,
        is_optional: bool,
    },
    /// A text for each value, which may be empty, several modifiers, or `INVALID`.
    Choice {
        is_operand: bool,
        bits: Bits,
        texts: &'static [&'static str],
    },
    /// Where a pair's second mnemonic goes.
    Join,
}

/// The text of a value that is no instruction.
pub(crate) const INVALID: &str = "?";

impl Part {
    pub fn is_operand(&self) -> bool {
        matches!(
            self,
            Self::Slot(_)
                | Self::List(_)
                | Self::Number { key: "", .. }
                | Self::Choice { is_operand: true, .. }
        )
    }

    pub fn slots(&self) -> &[Slot] {
        match self {
            Self::Slot(slot) => std::slice::from_ref(slot),
            Self::List(slots) => slots,
            _ => &[],
        }
    }
}

/// How a number is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Decimal,
    SignedDecimal,
    Hex,
    SignedHex,
    /// Decimal up to 64, and then hexadecimal.
    Small,
    /// Words from the end of the instruction. Signed, though LLVM prints it unsigned.
    Branch,
    Literal(Type),
    Waitcnt,
    Depctr {
        has_hold: bool,
    },
    Delay,
    Version,
    GprIndex,
    Swizzle,
    /// DPP8's eight selectors.
    Lanes,
    HardwareRegister(&'static [(u16, &'static str)]),
    Message(&'static [(u16, &'static str)]),
}

/// The type that an operand gives to a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    PackedF16,
    PackedBf16,
    /// Two halves, which from gfx11 on both get an inline constant.
    SplatF16,
    /// Two halves, for which an inline constant is the 32-bit one.
    RawF16,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// A result that LLVM ties to a source, also to one that the text does not show.
    Both,
}

/// The kinds of value that a register field may hold.
pub(crate) mod takes {
    pub const VECTOR: u16 = 1;
    /// Vector registers that start at an odd number.
    pub const ODD: u16 = 2;
    pub const SGPR: u16 = 4;
    pub const VCC: u16 = 8;
    pub const EXEC: u16 = 16;
    pub const M0: u16 = 32;
    pub const NULL: u16 = 64;
    /// The read-only values, such as `src_scc`.
    pub const SPECIAL: u16 = 128;
    pub const LDS_DIRECT: u16 = 256;
    pub const INLINE: u16 = 512;
    pub const LITERAL: u16 = 1024;
}

/// In 32-bit registers. 0 is `off`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    Fixed(u8),
    /// A bit for each lane.
    Wave,
    /// A width for each value of these bits.
    By(Bits, &'static [u8]),
}

/// A field that holds a register or a constant.
#[derive(Debug)]
pub(crate) struct Slot {
    /// These bits, exclusive-or `flip`, give the code that a 9-bit source field would have.
    pub code: Bits,
    pub flip: u16,
    pub width: Width,
    pub value: Type,
    /// The kinds of value in [`takes`] that it may hold.
    pub takes: u16,
    pub access: Access,
    /// The bits that negate it, take its absolute value, and sign-extend it.
    pub neg: Option<u8>,
    pub abs: Option<u8>,
    pub sext: Option<u8>,
    /// A vector register is 16 bits of one. `high` is the bit that picks which.
    pub is_half: bool,
    pub high: Option<u8>,
    /// Which pair of bits of gfx1250's `s_set_vgpr_msb` extends it.
    pub bank: Option<u8>,
    /// LLVM's name for its registers, if they end at v127. The codes above are high halves.
    pub short: Option<&'static str>,
}

/// A slot with no modifiers, to which the builder methods add.
pub(super) const fn slot(
    code: Bits,
    flip: u16,
    width: Width,
    value: Type,
    takes: u16,
    access: Access,
) -> Slot {
    Slot {
        code,
        flip,
        width,
        value,
        takes,
        access,
        neg: None,
        abs: None,
        sext: None,
        is_half: false,
        high: None,
        bank: None,
        short: None,
    }
}

impl Slot {
    pub(super) const fn neg(self, bit: u8) -> Self {
        Self { neg: Some(bit), ..self }
    }

    pub(super) const fn abs(self, bit: u8) -> Self {
        Self { abs: Some(bit), ..self }
    }

    pub(super) const fn sext(self, bit: u8) -> Self {
        Self { sext: Some(bit), ..self }
    }

    pub(super) const fn half(self, high: Option<u8>) -> Self {
        Self { is_half: true, high, ..self }
    }

    pub(super) const fn short(self, class: &'static str) -> Self {
        Self { short: Some(class), ..self }
    }

    pub(super) const fn bank(self, bank: u8) -> Self {
        Self { bank: Some(bank), ..self }
    }

    /// Whether it holds a code that only a form with halves gives a meaning.
    pub fn is_past_short(&self, words: &Words) -> bool {
        const V128: u16 = 256 + 128;
        self.short.is_some() && (self.code.get(words) as u16 ^ self.flip) & V128 == V128
    }

    /// In the short encodings, the bit that picks the half is the top one of the register's number.
    pub fn has_high_in_code(&self) -> bool {
        const TOP_PLACE: u8 = 7;
        self.high.is_some_and(|high| self.code.each().any(|member| member == (high, TOP_PLACE)))
    }

    #[inline]
    pub fn width_in(&self, words: &Words, machine: Machine) -> u8 {
        match self.width {
            Width::Fixed(width) => width,
            Width::Wave => machine.wave.lanes() as u8 / 32,
            Width::By(bits, widths) => widths[bits.get(words) as usize],
        }
    }
}

/// Neighbouring bits of an instruction, within one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// The lowest of them, counted from the start of the instruction.
    pub low: u8,
    pub width: u8,
    /// Where that one goes in the field's value.
    pub place: u8,
}

impl Run {
    pub(super) const EMPTY: Self = Self { low: 0, width: 0, place: 0 };
}

/// A field: the bits of an instruction that make up one value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits(pub &'static [Run]);

impl Bits {
    #[inline]
    pub fn get(self, words: &Words) -> u64 {
        let mut value = 0;
        for &Run { low, width, place } in self.0 {
            let shifted = u64::from(words[usize::from(low / 32)] >> (low % 32));
            value |= (shifted & ((1 << width) - 1)) << place;
        }
        value
    }

    /// The bits of `value` for which it has no room are dropped.
    pub fn set(self, words: &mut Words, value: u64) {
        for &Run { low, width, place } in self.0 {
            let mask = ((1_u64 << width) - 1) as u32;
            let word = &mut words[usize::from(low / 32)];
            *word &= !(mask << (low % 32));
            *word |= ((value >> place) as u32 & mask) << (low % 32);
        }
    }

    /// Each bit of the instruction, with its place in the value.
    pub fn each(self) -> impl Iterator<Item = (u8, u8)> {
        self.0.iter().flat_map(|run| (0..run.width).map(|step| (run.low + step, run.place + step)))
    }

    pub fn width(self) -> u32 {
        self.0.iter().map(|run| u32::from(run.width)).sum()
    }

    /// A value of this field, read as two's complement.
    pub fn signed(self, value: u64) -> i64 {
        (value as i64) << (64 - self.width()) >> (64 - self.width())
    }
}

/// False if there is no such bit.
#[inline]
pub(crate) fn is_set(bit: Option<u8>, words: &Words) -> bool {
    bit.is_some_and(|bit| words[usize::from(bit / 32)] >> (bit % 32) & 1 != 0)
}
