//! The smaller types that modifiers hold.

use std::fmt::{self, Display};

use crate::isa::gcn::named_enum::named_enum;
use crate::isa::gcn::number::{parse_below, parse_integer};

named_enum! {
    /// gfx12's cache policy. With none, it is the regular one, RT.
    pub enum TemporalHint with prefix "" {
        LoadNt = "TH_LOAD_NT",
        LoadHt = "TH_LOAD_HT",
        LoadLu = "TH_LOAD_LU",
        LoadBypass = "TH_LOAD_BYPASS",
        LoadNtRt = "TH_LOAD_NT_RT",
        LoadRtNt = "TH_LOAD_RT_NT",
        LoadNtHt = "TH_LOAD_NT_HT",
        LoadReserved7 = "0x7",
        StoreNt = "TH_STORE_NT",
        StoreHt = "TH_STORE_HT",
        StoreWb = "TH_STORE_WB",
        StoreBypass = "TH_STORE_BYPASS",
        StoreNtRt = "TH_STORE_NT_RT",
        StoreRtNt = "TH_STORE_RT_NT",
        StoreNtHt = "TH_STORE_NT_HT",
        StoreNtWb = "TH_STORE_NT_WB",
        AtomicReturn = "TH_ATOMIC_RETURN",
        AtomicNt = "TH_ATOMIC_NT",
        AtomicNtReturn = "TH_ATOMIC_NT_RETURN",
        AtomicCascadeRt = "TH_ATOMIC_CASCADE_RT",
        AtomicCascadeNt = "TH_ATOMIC_CASCADE_NT",
        AtomicReserved4 = "TH_ATOMIC_0x4",
        AtomicReserved5 = "TH_ATOMIC_0x5",
        AtomicReserved6 = "TH_ATOMIC_0x6",
        AtomicReserved7 = "TH_ATOMIC_0x7",
    }
}

named_enum! {
    /// How far gfx12 keeps an access coherent. With none, it is within the compute unit.
    pub enum Scope with prefix "SCOPE_" {
        ShaderEngine = "SE",
        Device = "DEV",
        System = "SYS",
    }
}

named_enum! {
    /// The part of a register that SDWA reads or writes.
    pub enum SdwaSelect with prefix "" {
        Byte0 = "BYTE_0",
        Byte1 = "BYTE_1",
        Byte2 = "BYTE_2",
        Byte3 = "BYTE_3",
        Word0 = "WORD_0",
        Word1 = "WORD_1",
        Dword = "DWORD",
    }
}

named_enum! {
    /// What SDWA does with the bits of its destination that it does not select.
    pub enum SdwaUnused with prefix "UNUSED_" {
        Pad = "PAD",
        SignExtend = "SEXT",
        Preserve = "PRESERVE",
    }
}

named_enum! {
    /// The kind of an image.
    pub enum Dimension with prefix "SQ_RSRC_IMG_" {
        D1 = "1D",
        D2 = "2D",
        D3 = "3D",
        Cube = "CUBE",
        D1Array = "1D_ARRAY",
        D2Array = "2D_ARRAY",
        D2Msaa = "2D_MSAA",
        D2MsaaArray = "2D_MSAA_ARRAY",
    }
}

named_enum! {
    /// The type of a WMMA matrix's elements. With none, it is FP8.
    pub enum MatrixFormat with prefix "" {
        Bf8 = "MATRIX_FMT_BF8",
        Fp6 = "MATRIX_FMT_FP6",
        Bf6 = "MATRIX_FMT_BF6",
        Fp4 = "MATRIX_FMT_FP4",
        Reserved5 = "5",
        Reserved6 = "6",
        Reserved7 = "7",
    }
}

named_enum! {
    /// The row of lanes that has a WMMA matrix's scales. With none, it is row 0.
    pub enum MatrixScale with prefix "MATRIX_SCALE_" {
        Row1 = "ROW1",
    }
}

named_enum! {
    /// The type of a WMMA matrix's scales. With none, it is E8.
    pub enum MatrixScaleFormat with prefix "" {
        E5m3 = "MATRIX_SCALE_FMT_E5M3",
        E4m3 = "MATRIX_SCALE_FMT_E4M3",
        Reserved3 = "3",
    }
}

/// What a floating-point result is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutputScale {
    /// `mul:2`
    Double,
    /// `mul:4`
    Quadruple,
    /// `div:2`
    Half,
}

/// A flag for each source, and in some lists then one for the destination, as in `op_sel:[1,0,0]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandFlags {
    /// The first flag is the lowest bit.
    bits: u8,
    count: u8,
}

impl OperandFlags {
    /// `None` unless there are from one to eight flags.
    pub fn new(flags: &[bool]) -> Option<Self> {
        if !(1..=u8::BITS as usize).contains(&flags.len()) {
            return None;
        }
        let mut bits = 0;
        for (index, &flag) in flags.iter().enumerate() {
            bits |= u8::from(flag) << index;
        }
        Some(Self { bits, count: flags.len() as u8 })
    }

    /// The flags, in the order of the text.
    pub fn iter(self) -> impl ExactSizeIterator<Item = bool> {
        (0..self.count).map(move |index| self.bits >> index & 1 != 0)
    }

    /// Whether the list has a flag at this place, and it is set.
    pub fn is_set(self, index: usize) -> bool {
        self.iter().nth(index) == Some(true)
    }

    /// Reads `[1,0,0]`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut flags = Vec::new();
        for item in text.strip_prefix('[')?.strip_suffix(']')?.split(',') {
            flags.push(parse_below(item, 2)? == 1);
        }
        Self::new(&flags)
    }
}

impl Display for OperandFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = '[';
        for flag in self.iter() {
            write!(f, "{separator}{}", u8::from(flag))?;
            separator = ',';
        }
        f.write_str("]")
    }
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExportTarget {
    /// `mrt0`: a render target's colour.
    Colour(u8),
    /// `mrtz`
    Depth,
    /// `null`
    Null,
    /// `pos0`
    Position(u8),
    /// `prim`
    Primitive,
    /// `dual_src_blend0`
    DualSourceBlend(u8),
    /// `param0`
    Parameter(u8),
    /// `invalid_target_10`: a value of the field that this GPU has no target for.
    Invalid(u8),
}

impl ExportTarget {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let name = text.trim_end_matches(|last: char| last.is_ascii_digit());
        let number = parse_integer(&text[name.len()..]);
        match (text, name) {
            ("mrtz", _) => Some(Self::Depth),
            ("null", _) => Some(Self::Null),
            ("prim", _) => Some(Self::Primitive),
            (_, "mrt") => number.map(Self::Colour),
            (_, "pos") => number.map(Self::Position),
            (_, "dual_src_blend") => number.map(Self::DualSourceBlend),
            (_, "param") => number.map(Self::Parameter),
            (_, "invalid_target_") => number.map(Self::Invalid),
            _ => None,
        }
    }
}

impl Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Colour(number) => write!(f, "mrt{number}"),
            Self::Depth => f.write_str("mrtz"),
            Self::Null => f.write_str("null"),
            Self::Position(number) => write!(f, "pos{number}"),
            Self::Primitive => f.write_str("prim"),
            Self::DualSourceBlend(number) => write!(f, "dual_src_blend{number}"),
            Self::Parameter(number) => write!(f, "param{number}"),
            Self::Invalid(number) => write!(f, "invalid_target_{number}"),
        }
    }
}
