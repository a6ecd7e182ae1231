//! From a modifier's text to its value.

use super::format::BufferFormat;
use super::kind::Modifier;
use super::lanes::{DppControl, parse_bracketed_lanes};
use super::swizzle::Swizzle;
use super::values::{
    Dimension, ExportTarget, MatrixFormat, MatrixScale, MatrixScaleFormat, OperandFlags,
    OutputScale, Scope, SdwaSelect, SdwaUnused, TemporalHint,
};
use crate::isa::gcn::number::Number;

/// The modifiers whose text is their key alone.
#[rustfmt::skip]
const WORDS: [Modifier; 31] = {
    use Modifier::*;
    [
        Offen, Idxen, Addr64, ScaleOffset, Lds, Gds, Tfe, Lwe,
        Glc, Slc, Dlc, Scc, Sc0, Sc1, Nt, Nv,
        Clamp, Dpp(DppControl::RowMirror), Dpp(DppControl::RowHalfMirror),
        MatrixAReuse, MatrixBReuse,
        Unorm, Da, R128, A16, D16,
        Done, Compr, ValidMask, RowEn, High,
    ]
};

impl Modifier {
    /// `text` is in lower case, with no spaces. Whether an instruction takes the value is for the
    /// encoder to say.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let Some((key, value)) = text.split_once(':') else {
            return Self::parse_word(text);
        };
        let modifier = match key {
            "th" => Self::TemporalHint(TemporalHint::named(value)?),
            "scope" => Self::Scope(Scope::named(value)?),
            "op_sel" => Self::OpSel(OperandFlags::parse(value)?),
            "op_sel_hi" => Self::OpSelHi(OperandFlags::parse(value)?),
            "neg_lo" => Self::NegLo(OperandFlags::parse(value)?),
            "neg_hi" => Self::NegHi(OperandFlags::parse(value)?),
            "neg" => Self::Neg(OperandFlags::parse(value)?),
            "quad_perm" => Self::Dpp(DppControl::QuadPerm(parse_bracketed_lanes(value)?)),
            "dpp8" if value.starts_with('[') => Self::Dpp8(parse_bracketed_lanes(value)?),
            "dst_sel" => Self::DstSel(SdwaSelect::named(value)?),
            "dst_unused" => Self::DstUnused(SdwaUnused::named(value)?),
            "src0_sel" => Self::Src0Sel(SdwaSelect::named(value)?),
            "src1_sel" => Self::Src1Sel(SdwaSelect::named(value)?),
            "matrix_a_fmt" => Self::MatrixAFormat(MatrixFormat::named(value)?),
            "matrix_b_fmt" => Self::MatrixBFormat(MatrixFormat::named(value)?),
            "matrix_a_scale" => Self::MatrixAScale(MatrixScale::named(value)?),
            "matrix_b_scale" => Self::MatrixBScale(MatrixScale::named(value)?),
            "matrix_a_scale_fmt" => Self::MatrixAScaleFormat(MatrixScaleFormat::named(value)?),
            "matrix_b_scale_fmt" => Self::MatrixBScaleFormat(MatrixScaleFormat::named(value)?),
            "dim" => Self::Dim(Dimension::named(value)?),
            "format" if value.starts_with('[') => Self::Format(BufferFormat::parse(value)?),
            "offset" if value.starts_with("swizzle") => Self::Swizzle(Swizzle::parse(value)?),
            _ => Self::with_number(key, Number::parse(value)?)?,
        };
        Some(modifier)
    }

    fn parse_word(text: &str) -> Option<Self> {
        match WORDS.into_iter().find(|word| word.key() == text) {
            Some(word) => Some(word),
            None => ExportTarget::parse(text).map(Self::Target),
        }
    }

    /// The modifier that is written `key:number`.
    pub(crate) fn with_number(key: &str, number: Number) -> Option<Self> {
        let integer = number.integer()?;
        if key == "offset" {
            let offset = i32::try_from(integer).ok()?;
            let is_hex = matches!(number, Number::Hex(_));
            return Some(if is_hex { Self::ScalarOffset(offset) } else { Self::Offset(offset) });
        }
        let value = u8::try_from(integer).ok()?;
        let modifier = match (key, value) {
            ("offset0", _) => Self::Offset0(value),
            ("offset1", _) => Self::Offset1(value),
            ("format", _) => Self::Format(BufferFormat::Unnamed(value)),
            ("mul", 2) => Self::OutputScale(OutputScale::Double),
            ("mul", 4) => Self::OutputScale(OutputScale::Quadruple),
            ("div", 2) => Self::OutputScale(OutputScale::Half),
            ("byte_sel", _) => Self::ByteSel(value),
            ("scale_sel", _) => Self::ScaleSel(value),
            ("bitop3", _) => Self::Bitop3(value),
            ("row_mask", _) => Self::RowMask(value),
            ("bank_mask", _) => Self::BankMask(value),
            ("bound_ctrl", 1) => Self::BoundCtrl,
            ("fi", 1) => Self::FetchInactive,
            ("cbsz", _) => Self::Cbsz(value),
            ("abid", _) => Self::Abid(value),
            ("blgp", _) => Self::Blgp(value),
            ("index_key", _) => Self::IndexKey(value),
            ("dmask", _) => Self::Dmask(value),
            ("wait_exp", _) => Self::WaitExp(value),
            ("wait_vdst", _) => Self::WaitVdst(value),
            ("wait_va_vdst", _) => Self::WaitVaVdst(value),
            ("wait_vm_vsrc", _) => Self::WaitVmVsrc(value),
            _ => Self::Dpp(DppControl::with_number(key, value)?),
        };
        Some(modifier)
    }
}
