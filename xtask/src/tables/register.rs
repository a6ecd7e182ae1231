//! Register operands: their codes in a source field, and LLVM's text for them.

/// The bit of a code that marks a vector register.
pub const VECTOR: u16 = 256;
/// The bit of a code that makes a vector register an accumulation register.
pub const ACCUMULATOR: u16 = 512;
/// Where those two bits are in a code.
pub const VECTOR_PLACE: u8 = 8;
pub const ACCUMULATOR_PLACE: u8 = 9;

pub const VCC: u16 = 106;
pub const EXEC: u16 = 126;
/// The constant 0. The integers up to 64 follow it, and then those from -1 down to -16.
pub const INLINE_ZERO: u16 = 128;
pub const INLINE_INTEGERS: u16 = 81;
/// The constant 0.5, and the number of floats that every GPU has.
pub const FIRST_INLINE_FLOAT: u16 = 240;
pub const INLINE_FLOATS: u16 = 8;
pub const SCC: u16 = 253;
pub const LDS_DIRECT: u16 = 254;
pub const LITERAL: u16 = 255;

/// gfx11 swapped the codes of `m0` and `null`.
pub fn m0(generation: u8) -> u16 {
    if generation >= 11 { 125 } else { 124 }
}

pub fn null(generation: u8) -> u16 {
    m0(generation) ^ 1
}

/// A value for each modifier of a source: whether it is on, or which bit turns it on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceModifiers<T> {
    pub neg: T,
    pub abs: T,
    pub sext: T,
}

impl SourceModifiers<Option<u8>> {
    pub fn bits(self) -> impl Iterator<Item = u8> {
        [self.neg, self.abs, self.sext].into_iter().flatten()
    }
}

/// An operand in a register field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register {
    /// As a 9-bit source field has it, with `ACCUMULATOR` above.
    pub code: u16,
    /// In 32-bit registers. It is 0 for `off` and for a constant.
    pub width: u8,
    /// Whether it is 16 bits of a register, such as `v1.h`.
    pub is_half: bool,
    pub modifiers: SourceModifiers<bool>,
}

impl Register {
    pub fn parse(text: &str, generation: u8) -> Option<Self> {
        let mut modifiers = SourceModifiers::<bool>::default();
        let mut text = text;
        if let Some(inner) = without_negation(text) {
            modifiers.neg = true;
            text = inner;
        }
        if let Some(inner) = between(text, "|", "|") {
            modifiers.abs = true;
            text = inner;
        }
        if let Some(inner) = between(text, "sext(", ")") {
            modifiers.sext = true;
            text = inner;
        }
        let whole = text.strip_suffix(".l").or(text.strip_suffix(".h"));
        let plain = Self::parse_plain(whole.unwrap_or(text), generation)?;
        Some(Self { is_half: whole.is_some(), modifiers, ..plain })
    }

    fn parse_plain(text: &str, generation: u8) -> Option<Self> {
        match text {
            "off" => Some(Self::default()),
            "vcc" => Some(Self::plain(VCC, 2)),
            "vcc_lo" => Some(Self::plain(VCC, 1)),
            "exec" => Some(Self::plain(EXEC, 2)),
            "exec_lo" => Some(Self::plain(EXEC, 1)),
            "m0" => Some(Self::plain(m0(generation), 1)),
            "null" => Some(Self::plain(null(generation), 1)),
            "src_scc" => Some(Self::plain(SCC, 1)),
            "src_lds_direct" => Some(Self::plain(LDS_DIRECT, 1)),
            _ => match text.split_at_checked(1)? {
                ("s", numbers) => Self::parse_numbered(0, numbers),
                ("v", numbers) => Self::parse_numbered(VECTOR, numbers),
                ("a", numbers) => Self::parse_numbered(VECTOR | ACCUMULATOR, numbers),
                _ => Self::inline_integer(number(text)?),
            },
        }
    }

    /// `numbers` is `4` or `[4:7]`, and `first_code` is the code of the file's register 0.
    fn parse_numbered(first_code: u16, numbers: &str) -> Option<Self> {
        let range = numbers.trim_matches(['[', ']']);
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let first: u16 = first.parse().ok()?;
        let last: u16 = last.parse().ok()?;
        Some(Self::plain(first_code + first, (last - first + 1) as u8))
    }

    fn inline_integer(value: i128) -> Option<Self> {
        let steps = match value {
            0..=64 => value,
            -16..0 => 64 - value,
            _ => return None,
        };
        Some(Self::plain(INLINE_ZERO + steps as u16, 0))
    }

    fn plain(code: u16, width: u8) -> Self {
        Self { code, width, ..Self::default() }
    }

    pub fn is_off(self) -> bool {
        self.code == 0 && self.width == 0
    }

    /// Whether scalar registers of its width exist. LLVM crashes when it is asked for another.
    pub fn has_scalar_width(self) -> bool {
        matches!(self.width, 0..=4 | 8 | 16)
    }
}

fn between<'a>(text: &'a str, prefix: &str, suffix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix)?.strip_suffix(suffix)
}

/// What is negated. The sign of a number is no modifier.
fn without_negation(text: &str) -> Option<&str> {
    match text.strip_prefix('-') {
        Some(rest) if number(rest).is_none() => Some(rest),
        _ => between(text, "neg(", ")"),
    }
}

/// An integer, in decimal or hexadecimal.
pub fn number(text: &str) -> Option<i128> {
    if let Some(magnitude) = text.strip_prefix('-') {
        return Some(-number(magnitude)?);
    }
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
