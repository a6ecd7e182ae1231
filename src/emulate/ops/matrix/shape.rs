//! The sizes and types of a matrix product, from a name such as `v_mfma_f32_16x16x32_fp8_bf8`.

use crate::emulate::float::Format;
use crate::emulate::ops::decoded::Decoded;
use crate::emulate::ops::vector::eight_bit_formats;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Float(Format),
    /// A 32-bit float of which only 10 bits of the fraction count.
    Xf32,
    /// An integer of so many bits.
    Signed(u32),
    Unsigned(u32),
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Xf32 => 32,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The rows and the columns of D, which the manuals call M and N.
    pub side: usize,
    /// The columns of A and the rows of B, which they call K.
    pub depth: usize,
    /// How many such products one instruction does.
    pub blocks: usize,
    pub a: Element,
    pub b: Element,
    /// The type of C and D.
    pub sum: Element,
    pub is_wmma: bool,
    /// Whether A has only two of each four elements, and an index says which. D is then C too.
    pub is_sparse: bool,
    pub is_scaled: bool,
    /// Whether `cbsz` and `blgp` give the types of A and B, in place of their usual meanings.
    pub has_chosen_types: bool,
}

impl Shape {
    /// How many elements a row of A has.
    pub fn depth_of_a(self) -> usize {
        if self.is_sparse { self.depth / 2 } else { self.depth }
    }

    pub fn of(decoded: &Decoded) -> Option<Self> {
        let (unit, rest) = decoded.op.name().strip_prefix("v_")?.split_once('_')?;
        let (is_wmma, is_sparse) = match unit {
            "mfma" => (false, false),
            "smfmac" => (false, true),
            "wmma" => (true, false),
            "swmmac" => (true, true),
            _ => return None,
        };
        let is_scaled = rest.starts_with("scale_");
        let (sum, rest) = rest.trim_start_matches("scale_").split_once('_')?;
        let (side, rest) = rest.split_once('x')?;
        let (_, rest) = rest.split_once('x')?;
        let (depth, types) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        let types = types.trim_start_matches('_').trim_end_matches("_1k");
        let (a, b) = types.split_once('_').unwrap_or((types, types));

        let side: usize = side.parse().ok()?;
        let sum = element(sum, 0, decoded)?;
        // An MFMA has as many blocks as fill its destination.
        let sums = decoded.width(0) * decoded.processor.lanes() * 32 / sum.bits() as usize;
        Some(Self {
            side,
            depth: depth.parse().ok()?,
            blocks: if is_wmma { 1 } else { (sums / (side * side)).max(1) },
            a: element(a, 0, decoded)?,
            b: element(b, 1, decoded)?,
            sum,
            is_wmma,
            is_sparse,
            is_scaled,
            has_chosen_types: types == "f8f6f4",
        })
    }
}

/// `source` is 0 for A, and 1 for B.
fn element(name: &str, source: usize, decoded: &Decoded) -> Option<Element> {
    let modifiers = &decoded.modifiers;
    let [fp8, bf8] = eight_bit_formats(decoded.processor);
    let integer = if modifiers.neg_lo.has(source) { Element::Signed } else { Element::Unsigned };
    Some(match name {
        "f64" => Element::Float(Format::F64),
        "f32" => Element::Float(Format::F32),
        "xf32" => Element::Xf32,
        "f16" => Element::Float(Format::F16),
        "bf16" => Element::Float(Format::BF16),
        "fp8" => Element::Float(fp8),
        "bf8" => Element::Float(bf8),
        "i32" => Element::Signed(32),
        "i8" => Element::Signed(8),
        "iu8" => integer(8),
        "iu4" => integer(4),
        "f8f6f4" => {
            let formats = [fp8, bf8, Format::FP6, Format::BF6, Format::FP4];
            Element::Float(*formats.get(usize::from([modifiers.cbsz, modifiers.blgp][source]))?)
        }
        _ => return None,
    })
}
