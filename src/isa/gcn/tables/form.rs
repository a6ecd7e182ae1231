//! How an instruction's bits map to its operands. The tables are made of these types.

use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::{FORMS, GPU_SETS, PARTS};
use crate::target::WaveSize;

/// The longest instruction: an image sample with 13 addresses.
pub(crate) type Words = [u32; 5];

/// A mnemonic, with its encoding on each GPU. A VOPD pair has both mnemonics, joined by ` :: `.
#[derive(Debug)]
pub(crate) struct Opcode(pub &'static str, pub &'static [Row]);

/// The index of some GPUs, the bits that mark the opcode on them, and the rest of its layout.
#[derive(Debug)]
pub(crate) struct Row(pub u8, pub u128, pub FormId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormId(pub u16);

impl FormId {
    #[inline]
    pub fn get(self) -> &'static Form {
        &FORMS[usize::from(self.0)]
    }
}

impl Row {
    pub fn form(&self) -> &'static Form {
        self.2.get()
    }

    pub fn is_on(&self, machine: Machine) -> bool {
        GPU_SETS[self.0 as usize] >> machine.column & 1 != 0
            && self.form().wave.is_none_or(|wave| wave == machine.wave)
    }
}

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

#[derive(Debug)]
pub(crate) struct Form {
    pub class: Class,
    /// Without a literal that a source field asks for.
    pub words: u8,
    /// The bits of the row's value that must be as it has them.
    pub mask: u128,
    /// Held in place: with pointers, the loader would have to rewrite the table at each start.
    parts: [u16; MOST_PARTS],
    part_count: u8,
    /// Whether its last part is a branch's offset.
    pub is_branch: bool,
    /// The lowest bit of each source field that can ask for a literal.
    pub sources: u64,
    /// The lowest of two bits that must differ.
    pub dpp8: Option<u8>,
    pub reads: u8,
    pub writes: u8,
    pub flow: Flow,
    wave: Option<WaveSize>,
    /// On gfx12, a form with halves of registers. It stands in where the form without them cannot.
    pub is_true16: bool,
    pub has_short_slots: bool,
    /// LLVM prints two spaces after the mnemonic.
    pub has_two_spaces: bool,
    /// LLVM reads it but never writes it, and nor do we.
    pub is_decode_only: bool,
}

pub(crate) const fn form(class: Class, words: u8, mask: u128, list: &[u16]) -> Form {
    let mut parts = [0; MOST_PARTS];
    parts.split_at_mut(list.len()).0.copy_from_slice(list);
    Form {
        class,
        words,
        mask,
        parts,
        part_count: list.len() as u8,
        is_branch: matches!(list, [.., last] if matches!(PARTS[*last as usize], Part::Number { style: Style::Branch, .. })),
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
    pub const fn literal_from(self, sources: u64) -> Self {
        Self { sources, ..self }
    }

    pub const fn dpp8(self, bit: u8) -> Self {
        Self { dpp8: Some(bit), ..self }
    }

    pub const fn reads(self, reads: u8) -> Self {
        Self { reads, ..self }
    }

    pub const fn writes(self, writes: u8) -> Self {
        Self { writes, ..self }
    }

    pub const fn flow(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    pub const fn only_in(self, wave: WaveSize) -> Self {
        Self { wave: Some(wave), ..self }
    }

    pub const fn true16(self) -> Self {
        Self { is_true16: true, ..self }
    }

    pub const fn with_short_slots(self) -> Self {
        Self { has_short_slots: true, ..self }
    }

    pub const fn two_spaces(self) -> Self {
        Self { has_two_spaces: true, ..self }
    }

    pub const fn decode_only(self) -> Self {
        Self { is_decode_only: true, ..self }
    }

    /// In the order of the text.
    #[inline]
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &'static Part> {
        self.parts[..self.part_count.into()].iter().map(|&part| &PARTS[part as usize])
    }

    /// The field of a literal that is part of the encoding. A source that asks for one shares it.
    pub fn own_literal(&self) -> Option<Bits> {
        self.parts().find_map(|part| match part {
            Part::Number { bits, style: Style::Literal(_), .. } => Some(*bits),
            _ => None,
        })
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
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
    pub takes: u16,
    pub access: Access,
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

pub(crate) const fn slot(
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
    pub const fn neg(self, bit: u8) -> Self {
        Self { neg: Some(bit), ..self }
    }

    pub const fn abs(self, bit: u8) -> Self {
        Self { abs: Some(bit), ..self }
    }

    pub const fn sext(self, bit: u8) -> Self {
        Self { sext: Some(bit), ..self }
    }

    pub const fn half(self, high: Option<u8>) -> Self {
        Self { is_half: true, high, ..self }
    }

    pub const fn short(self, class: &'static str) -> Self {
        Self { short: Some(class), ..self }
    }

    /// Whether it holds a code that only a form with halves gives a meaning.
    pub fn is_past_short(&self, words: &Words) -> bool {
        self.short.is_some() && (self.code.get(words) as u16 ^ self.flip) & 0x180 == 0x180
    }

    pub const fn bank(self, bank: u8) -> Self {
        Self { bank: Some(bank), ..self }
    }

    /// In the short encodings, the bit that picks the half is the top one of the register's number.
    pub fn has_high_in_code(&self) -> bool {
        self.high.is_some()
            && self.code.each().any(|(bit, place)| (Some(bit), place) == (self.high, 7))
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

/// Bits of an instruction, within one word: the lowest, how many, and where they go in the value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run(pub u8, pub u8, pub u8);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits(pub &'static [Run]);

impl Bits {
    #[inline]
    pub fn get(self, words: &Words) -> u64 {
        let run = |&Run(low, width, place): &Run| {
            (u64::from(words[usize::from(low / 32)] >> (low % 32)) & ((1 << width) - 1)) << place
        };
        self.0.iter().map(run).fold(0, |value, run| value | run)
    }

    /// Each bit of the instruction, with its place in the value.
    pub fn each(self) -> impl Iterator<Item = (u8, u8)> {
        self.0.iter().flat_map(|&Run(low, width, place)| {
            (0..width).map(move |step| (low + step, place + step))
        })
    }

    pub fn width(self) -> u32 {
        self.0.iter().map(|run| u32::from(run.1)).sum()
    }

    pub fn signed(self, value: u64) -> i64 {
        (value as i64) << (64 - self.width()) >> (64 - self.width())
    }
}

#[inline]
pub(crate) fn is_set(bit: Option<u8>, words: &Words) -> bool {
    bit.is_some_and(|bit| words[usize::from(bit / 32)] >> (bit % 32) & 1 != 0)
}
