//! The modifiers that change which bits, lanes and registers an instruction uses.
//!
//! Their meanings are those of LLVM's AMDGPUModifierSyntax.

use crate::isa::Half;
use crate::isa::field::{Field, bits};
use crate::isa::gcn::modifier::{
    DppControl, Modifier, OperandFlags, SdwaSelect, SdwaUnused, TemporalHint,
};
use crate::isa::gcn::{Encoding, Inst};

/// Where the first word of VOP3 has `op_sel`.
const OP_SEL: Field = bits(11, 14);
/// A DPP mask that leaves out no row or bank.
const FULL_MASK: u8 = 0xf;

/// Those of one instruction's modifiers that its effects depend on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Controls {
    pub op_sel: Option<OperandFlags>,
    pub op_sel_hi: Option<OperandFlags>,

    pub is_dpp: bool,
    /// Whether DPP's pattern may lead out of the row or the wave.
    may_lack_source: bool,
    /// Whether DPP's pattern may lead to a lane that does not count because EXEC turns it off.
    skips_inactive_source: bool,
    has_partial_mask: bool,
    has_bound_ctrl: bool,

    /// The part that SDWA writes.
    pub dst_sel: Option<SdwaSelect>,
    pub preserves_unused: bool,
    /// The part that SDWA reads of each source.
    pub src_sel: [Option<SdwaSelect>; 2],

    /// Whether an atomic would return the old value.
    pub asks_for_result: bool,
    pub has_tfe: bool,
    pub has_lwe: bool,
    pub has_d16: bool,
    pub has_r128: bool,
    pub has_gds: bool,
    pub dmask: u8,
    pub wait_exp: u8,
}

impl Controls {
    pub fn of(inst: &Inst) -> Self {
        let mut controls = Self::default();
        for modifier in inst.modifiers() {
            controls.add(modifier);
        }
        controls
    }

    fn add(&mut self, modifier: Modifier) {
        match modifier {
            Modifier::OpSel(flags) => self.op_sel = Some(flags),
            Modifier::OpSelHi(flags) => self.op_sel_hi = Some(flags),
            // DPP8 reads zero from an inactive lane, so it writes every lane.
            Modifier::Dpp8(_) => self.is_dpp = true,
            Modifier::Dpp(control) => {
                self.is_dpp = true;
                self.may_lack_source = may_lack_source(control);
                self.skips_inactive_source = true;
            }
            // The text has it after the pattern.
            Modifier::FetchInactive => self.skips_inactive_source = false,
            Modifier::RowMask(mask) | Modifier::BankMask(mask) => {
                self.has_partial_mask |= mask != FULL_MASK;
            }
            Modifier::BoundCtrl => self.has_bound_ctrl = true,
            Modifier::DstSel(part) => self.dst_sel = Some(part),
            Modifier::DstUnused(unused) => self.preserves_unused = unused == SdwaUnused::Preserve,
            Modifier::Src0Sel(part) => self.src_sel[0] = Some(part),
            Modifier::Src1Sel(part) => self.src_sel[1] = Some(part),
            Modifier::Glc | Modifier::Sc0 => self.asks_for_result = true,
            Modifier::TemporalHint(hint) => self.asks_for_result = asks_for_result(hint),
            Modifier::Tfe => self.has_tfe = true,
            Modifier::Lwe => self.has_lwe = true,
            Modifier::D16 => self.has_d16 = true,
            Modifier::R128 => self.has_r128 = true,
            Modifier::Gds => self.has_gds = true,
            Modifier::Dmask(mask) => self.dmask = mask,
            Modifier::WaitExp(count) => self.wait_exp = count,
            _ => {}
        }
    }

    /// Whether DPP may leave an active lane unwritten. With `bound_ctrl`, a lane that has no source
    /// reads 0, and only the masks leave lanes out.
    pub fn may_skip_lanes(&self) -> bool {
        let may_have_no_source = self.may_lack_source || self.skips_inactive_source;
        self.has_partial_mask || (may_have_no_source && !self.has_bound_ctrl)
    }

    pub fn is_sdwa(&self) -> bool {
        self.src_sel[0].is_some()
    }

    /// What `op_sel` picks for a source.
    pub fn source_half(&self, source: usize) -> Half {
        half_for(self.op_sel.is_some_and(|flags| flags.is_set(source)))
    }

    /// What `op_sel_hi` picks for a source of a packed operation.
    pub fn source_half_for_high(&self, source: usize) -> Half {
        half_for(self.op_sel_hi.is_none_or(|flags| flags.is_set(source)))
    }

    /// What `op_sel` picks for the destination, whose flag is the last.
    pub fn destination_half(&self) -> Half {
        half_for(self.op_sel.is_some_and(|flags| flags.iter().last() == Some(true)))
    }
}

impl Inst {
    /// The place of the destination's bit in [`op_sel_bits`](Self::op_sel_bits).
    pub const DESTINATION_OP_SEL: usize = 3;

    /// VOP3's bit of `op_sel` for each of three sources and then for the destination, whichever of them
    /// the text shows. It is 0 in any other encoding.
    pub fn op_sel_bits(&self) -> u8 {
        if self.encoding() != Some(Encoding::Vop3) {
            return 0;
        }
        OP_SEL.get(self.padded_words()[0]) as u8
    }
}

fn half_for(flag: bool) -> Half {
    if flag { Half::High } else { Half::Low }
}

/// The half that has all of the part, unless that is the whole register.
pub(super) fn half_with(part: SdwaSelect) -> Option<Half> {
    match part {
        SdwaSelect::Byte0 | SdwaSelect::Byte1 | SdwaSelect::Word0 => Some(Half::Low),
        SdwaSelect::Byte2 | SdwaSelect::Byte3 | SdwaSelect::Word1 => Some(Half::High),
        SdwaSelect::Dword => None,
    }
}

/// The lowest bit of an atomic's hint asks for the old value.
fn asks_for_result(hint: TemporalHint) -> bool {
    use TemporalHint::*;
    matches!(hint, AtomicReturn | AtomicNtReturn | AtomicReserved5 | AtomicReserved7)
}

fn may_lack_source(control: DppControl) -> bool {
    use DppControl::*;
    matches!(
        control,
        RowShiftLeft(_) | RowShiftRight(_) | WaveShiftLeft | WaveShiftRight | RowBroadcast(_)
    )
}
