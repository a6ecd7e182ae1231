//! Every modifier, and LLVM's text for it.

use std::fmt::{self, Display};

use super::format::BufferFormat;
use super::lanes::{DppControl, Lanes};
use super::swizzle::Swizzle;
use super::values::{
    Dimension, ExportTarget, MatrixFormat, MatrixScale, MatrixScaleFormat, OperandFlags,
    OutputScale, Scope, SdwaSelect, SdwaUnused, TemporalHint,
};
use crate::isa::gcn::number::Number;
use crate::isa::terascale::AluModifier;

/// What an instruction has besides its operands. GCN's display as LLVM 22 prints them.
///
/// An instruction lists only the modifiers that its text shows. So `offset:0`, `op_sel:[0,0]` and
/// a packed instruction's usual `op_sel_hi:[1,1]` are left out, but DPP's masks never are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Modifier {
    /// `offset:16`: bytes to add to an address.
    Offset(i32),
    /// `offset:0x10`: bytes to add to a scalar memory instruction's offset register.
    ScalarOffset(i32),
    /// `offset0:1`: the first offset of an LDS instruction that has two, in elements.
    Offset0(u8),
    /// `offset1:1`: the second one.
    Offset1(u8),
    /// `offset:swizzle(SWAP,1)`: how `ds_swizzle_b32` moves data between lanes.
    Swizzle(Swizzle),
    /// `offen`: a vector register has an offset into the buffer.
    Offen,
    /// `idxen`: a vector register has an index into the buffer.
    Idxen,
    /// `addr64`: two vector registers have a 64-bit offset.
    Addr64,
    /// `scale_offset`: the offset register counts elements, not bytes.
    ScaleOffset,
    /// `format:[BUF_FMT_32_FLOAT]`: the type of a typed buffer's elements.
    Format(BufferFormat),
    /// `lds`: the data goes to or from LDS, not registers.
    Lds,
    /// `gds`: it uses the global data share, not LDS.
    Gds,
    /// `tfe`: one more register is written, with the status of the fetch.
    Tfe,
    /// `lwe`: that status includes a warning about the level of detail.
    Lwe,

    /// `glc`: globally coherent. On an atomic, it asks for the old value.
    Glc,
    /// `slc`: system-level coherent.
    Slc,
    /// `dlc`: device-level coherent.
    Dlc,
    /// `scc`: gfx90a's system-coherent bit.
    Scc,
    /// `sc0`: the low bit of gfx942's scope. On an atomic, it asks for the old value.
    Sc0,
    /// `sc1`: the high bit of that scope.
    Sc1,
    /// `nt`: non-temporal.
    Nt,
    /// `nv`: non-volatile.
    Nv,
    /// `th:TH_LOAD_NT`: gfx12's cache policy.
    TemporalHint(TemporalHint),
    /// `scope:SCOPE_DEV`: how far gfx12 keeps the access coherent.
    Scope(Scope),

    /// `clamp`: the result saturates.
    Clamp,
    /// `mul:2`, `mul:4` or `div:2`, which the manuals call OMOD.
    OutputScale(OutputScale),
    /// `op_sel:[1,0,0]`: which operands use their high half.
    OpSel(OperandFlags),
    /// `op_sel_hi:[1,0]`: the same, for the high half of a packed result.
    OpSelHi(OperandFlags),
    /// `neg_lo:[1,0]`: which sources are negated for the low half of a packed result.
    NegLo(OperandFlags),
    /// `neg_hi:[1,0]`: the same, for the high half.
    NegHi(OperandFlags),
    /// `byte_sel:1`: the byte that an 8-bit conversion reads or writes.
    ByteSel(u8),
    /// `scale_sel:1`: which scale a scaled conversion uses.
    ScaleSel(u8),
    /// `bitop3:0x96`: the truth table of a bitwise operation.
    Bitop3(u8),

    /// `row_shl:1` and its like: the lane from which DPP reads the first source.
    Dpp(DppControl),
    /// `dpp8:[7,6,5,4,3,2,1,0]`: for each of eight lanes, the one from which it reads.
    Dpp8([u8; 8]),
    /// `row_mask:0xf`: the rows of 16 lanes that DPP writes.
    RowMask(u8),
    /// `bank_mask:0xf`: the groups of four lanes in each row that DPP writes.
    BankMask(u8),
    /// `bound_ctrl:1`: a lane that has no source reads 0, and is written.
    BoundCtrl,
    /// `fi:1`: DPP also fetches from inactive lanes.
    FetchInactive,

    /// `dst_sel:WORD_1`: the part of the destination that SDWA writes.
    DstSel(SdwaSelect),
    /// `dst_unused:UNUSED_PAD`: what becomes of the rest of it.
    DstUnused(SdwaUnused),
    /// `src0_sel:BYTE_0`: the part of the first source that SDWA reads.
    Src0Sel(SdwaSelect),
    /// `src1_sel:BYTE_0`: the same, of the second source.
    Src1Sel(SdwaSelect),

    /// `cbsz:1`: the size of an MFMA's broadcast, or the format of its matrix A.
    Cbsz(u8),
    /// `abid:1`: the block of matrix A that is broadcast.
    Abid(u8),
    /// `blgp:1`: the pattern of lanes for matrix B, or its format.
    Blgp(u8),
    /// `neg:[1,0,0]`: which matrices a 64-bit MFMA negates.
    Neg(OperandFlags),
    /// `index_key:1`: which part of its index a sparse WMMA uses.
    IndexKey(u8),
    /// `matrix_a_fmt:MATRIX_FMT_FP4`
    MatrixAFormat(MatrixFormat),
    /// `matrix_b_fmt:MATRIX_FMT_FP4`
    MatrixBFormat(MatrixFormat),
    /// `matrix_a_scale:MATRIX_SCALE_ROW1`
    MatrixAScale(MatrixScale),
    /// `matrix_b_scale:MATRIX_SCALE_ROW1`
    MatrixBScale(MatrixScale),
    /// `matrix_a_scale_fmt:MATRIX_SCALE_FMT_E4M3`
    MatrixAScaleFormat(MatrixScaleFormat),
    /// `matrix_b_scale_fmt:MATRIX_SCALE_FMT_E4M3`
    MatrixBScaleFormat(MatrixScaleFormat),
    /// `matrix_a_reuse`
    MatrixAReuse,
    /// `matrix_b_reuse`
    MatrixBReuse,

    /// `dmask:0xf`: the channels of an image that are read or written.
    Dmask(u8),
    /// `dim:SQ_RSRC_IMG_2D`: the kind of image.
    Dim(Dimension),
    /// `unorm`: coordinates are in texels, not from 0 to 1.
    Unorm,
    /// `da`: the image is an array.
    Da,
    /// `r128`: the image's descriptor has 128 bits.
    R128,
    /// `a16`: addresses have 16 bits.
    A16,
    /// `d16`: data has 16 bits.
    D16,

    /// `mrt0` and its like: where an export goes. The text has it before the operands.
    Target(ExportTarget),
    /// `done`: it is the last export of its kind.
    Done,
    /// `compr`: the exported data has 16 bits.
    Compr,
    /// `vm`: EXEC says which pixels are valid.
    ValidMask,
    /// `row_en`: M0 has the row that is exported.
    RowEn,
    /// `high`: an interpolation reads the high half of its attribute.
    High,

    /// `wait_exp:7`: it waits until EXPCNT is no more than this.
    WaitExp(u8),
    /// `wait_vdst:15`: gfx11's wait until no more than this many vector results are pending.
    WaitVdst(u8),
    /// `wait_va_vdst:15`: the same on gfx12.
    WaitVaVdst(u8),
    /// `wait_vm_vsrc:1`: with 0, it waits until vector memory has read its sources.
    WaitVmVsrc(u8),

    /// `CLAMP`, `VEC_120` and the other modifiers of a TeraScale ALU instruction.
    TeraScale(AluModifier),
}

/// LLVM prints a truth table up to this one in decimal.
const LAST_DECIMAL_BITOP3: u8 = 10;

impl Modifier {
    /// What its text has before the colon, or all of it if it has none. Export targets share one,
    /// and so do TeraScale's modifiers.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Offset(_) | Self::ScalarOffset(_) | Self::Swizzle(_) => "offset",
            Self::Offset0(_) => "offset0",
            Self::Offset1(_) => "offset1",
            Self::Offen => "offen",
            Self::Idxen => "idxen",
            Self::Addr64 => "addr64",
            Self::ScaleOffset => "scale_offset",
            Self::Format(_) => "format",
            Self::Lds => "lds",
            Self::Gds => "gds",
            Self::Tfe => "tfe",
            Self::Lwe => "lwe",
            Self::Glc => "glc",
            Self::Slc => "slc",
            Self::Dlc => "dlc",
            Self::Scc => "scc",
            Self::Sc0 => "sc0",
            Self::Sc1 => "sc1",
            Self::Nt => "nt",
            Self::Nv => "nv",
            Self::TemporalHint(_) => "th",
            Self::Scope(_) => "scope",
            Self::Clamp => "clamp",
            Self::OutputScale(OutputScale::Half) => "div",
            Self::OutputScale(_) => "mul",
            Self::OpSel(_) => "op_sel",
            Self::OpSelHi(_) => "op_sel_hi",
            Self::NegLo(_) => "neg_lo",
            Self::NegHi(_) => "neg_hi",
            Self::ByteSel(_) => "byte_sel",
            Self::ScaleSel(_) => "scale_sel",
            Self::Bitop3(_) => "bitop3",
            Self::Dpp(control) => control.key(),
            Self::Dpp8(_) => "dpp8",
            Self::RowMask(_) => "row_mask",
            Self::BankMask(_) => "bank_mask",
            Self::BoundCtrl => "bound_ctrl",
            Self::FetchInactive => "fi",
            Self::DstSel(_) => "dst_sel",
            Self::DstUnused(_) => "dst_unused",
            Self::Src0Sel(_) => "src0_sel",
            Self::Src1Sel(_) => "src1_sel",
            Self::Cbsz(_) => "cbsz",
            Self::Abid(_) => "abid",
            Self::Blgp(_) => "blgp",
            Self::Neg(_) => "neg",
            Self::IndexKey(_) => "index_key",
            Self::MatrixAFormat(_) => "matrix_a_fmt",
            Self::MatrixBFormat(_) => "matrix_b_fmt",
            Self::MatrixAScale(_) => "matrix_a_scale",
            Self::MatrixBScale(_) => "matrix_b_scale",
            Self::MatrixAScaleFormat(_) => "matrix_a_scale_fmt",
            Self::MatrixBScaleFormat(_) => "matrix_b_scale_fmt",
            Self::MatrixAReuse => "matrix_a_reuse",
            Self::MatrixBReuse => "matrix_b_reuse",
            Self::Dmask(_) => "dmask",
            Self::Dim(_) => "dim",
            Self::Unorm => "unorm",
            Self::Da => "da",
            Self::R128 => "r128",
            Self::A16 => "a16",
            Self::D16 => "d16",
            Self::Target(_) => "target",
            Self::Done => "done",
            Self::Compr => "compr",
            Self::ValidMask => "vm",
            Self::RowEn => "row_en",
            Self::High => "high",
            Self::WaitExp(_) => "wait_exp",
            Self::WaitVdst(_) => "wait_vdst",
            Self::WaitVaVdst(_) => "wait_va_vdst",
            Self::WaitVmVsrc(_) => "wait_vm_vsrc",
            Self::TeraScale(_) => "terascale",
        }
    }

    /// What its text has after the colon, if that is a number.
    pub(crate) fn number(self) -> Option<Number> {
        let number = match self {
            Self::Offset(offset) => Number::Decimal(offset.into()),
            Self::ScalarOffset(offset) => Number::Hex(offset.into()),
            Self::Bitop3(table) if table > LAST_DECIMAL_BITOP3 => Number::Hex(table.into()),
            Self::RowMask(mask) | Self::BankMask(mask) | Self::Dmask(mask) => {
                Number::Hex(mask.into())
            }
            Self::Offset0(value)
            | Self::Offset1(value)
            | Self::Format(BufferFormat::Unnamed(value))
            | Self::ByteSel(value)
            | Self::ScaleSel(value)
            | Self::Bitop3(value)
            | Self::Cbsz(value)
            | Self::Abid(value)
            | Self::Blgp(value)
            | Self::IndexKey(value)
            | Self::WaitExp(value)
            | Self::WaitVdst(value)
            | Self::WaitVaVdst(value)
            | Self::WaitVmVsrc(value) => Number::Decimal(value.into()),
            Self::Dpp(control) => Number::Decimal(control.number()?.into()),
            Self::OutputScale(OutputScale::Double | OutputScale::Half) => Number::Decimal(2),
            Self::OutputScale(OutputScale::Quadruple) => Number::Decimal(4),
            Self::BoundCtrl | Self::FetchInactive => Number::Decimal(1),
            _ => return None,
        };
        Some(number)
    }

    /// What its text has after the colon, if that is a flag for each operand.
    pub(crate) fn flags(self) -> Option<OperandFlags> {
        match self {
            Self::OpSel(flags)
            | Self::OpSelHi(flags)
            | Self::NegLo(flags)
            | Self::NegHi(flags)
            | Self::Neg(flags) => Some(flags),
            _ => None,
        }
    }

    /// What its text has after the colon, if that is a name.
    fn name(self) -> Option<&'static str> {
        let name = match self {
            Self::TemporalHint(hint) => hint.name(),
            Self::Scope(scope) => scope.name(),
            Self::DstSel(part) | Self::Src0Sel(part) | Self::Src1Sel(part) => part.name(),
            Self::DstUnused(unused) => unused.name(),
            Self::MatrixAFormat(format) | Self::MatrixBFormat(format) => format.name(),
            Self::MatrixAScale(scale) | Self::MatrixBScale(scale) => scale.name(),
            Self::MatrixAScaleFormat(format) | Self::MatrixBScaleFormat(format) => format.name(),
            Self::Dim(dimension) => dimension.name(),
            _ => return None,
        };
        Some(name)
    }

    /// Whether its text is `key:value`.
    pub(crate) fn has_value(self) -> bool {
        let is_list_or_call = matches!(
            self,
            Self::Swizzle(_) | Self::Format(_) | Self::Dpp(DppControl::QuadPerm(_)) | Self::Dpp8(_)
        );
        is_list_or_call
            || self.number().is_some()
            || self.name().is_some()
            || self.flags().is_some()
    }

    /// The bytes that it adds to an address, if it is either kind of `offset:`.
    pub(crate) fn offset(self) -> Option<i32> {
        match self {
            Self::Offset(offset) | Self::ScalarOffset(offset) => Some(offset),
            _ => None,
        }
    }

    /// Whether it is `op_sel` or `op_sel_hi`.
    pub(crate) fn picks_halves(self) -> bool {
        matches!(self, Self::OpSel(_) | Self::OpSelHi(_))
    }

    /// Whether the two are equal, or are the same offset in its two spellings.
    pub(crate) fn has_value_of(self, other: Self) -> bool {
        self == other || (self.offset().is_some() && self.offset() == other.offset())
    }
}

impl Display for Modifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key();
        if let Some(number) = self.number() {
            return write!(f, "{key}:{number}");
        }
        if let Some(name) = self.name() {
            return write!(f, "{key}:{name}");
        }
        if let Some(flags) = self.flags() {
            return write!(f, "{key}:{flags}");
        }
        match self {
            Self::Swizzle(swizzle) => write!(f, "{key}:{swizzle}"),
            Self::Format(format) => write!(f, "{key}:{format}"),
            Self::Dpp(DppControl::QuadPerm(lanes)) => write!(f, "{key}:[{}]", Lanes(lanes)),
            Self::Dpp8(lanes) => write!(f, "{key}:[{}]", Lanes(lanes)),
            Self::Target(target) => target.fmt(f),
            Self::TeraScale(modifier) => modifier.fmt(f),
            _ => f.write_str(key),
        }
    }
}
