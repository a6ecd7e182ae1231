//! What an instruction reads and writes beyond its operands, from AMD's ISA manuals. The tables have
//! only what LLVM's disassembler lists. Where GPUs differ, each is taken to do the most that any does.

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::form::{Class, Flow};
use crate::isa::{Register, RegisterFile};
use crate::target::Family;

/// More than any file has.
const EVERY_REGISTER: u16 = 1024;
const MOST_IMAGE_ADDRESSES: u16 = 16;
const SRC_VCCZ: u16 = 251;
const SRC_EXECZ: u16 = 252;
const SRC_LDS_DIRECT: u16 = 254;

/// The starts of the mnemonics that change only part of their destination, or only under a
/// condition, or that add to it.
#[rustfmt::skip]
const KEEPING: [&str; 18] = [
    "s_bitset", "s_cmov", "s_addk", "s_mulk", "v_mac_", "v_fmac_", "v_pk_fmac_", "v_cvt_pkaccum_", "v_writelane_",
    "v_permlane", "v_interp_p2_", "v_cvt_sr_", "v_cvt_scalef32_", "v_cvt_pk_fp8_", "v_cvt_pk_bf8_", "buffer_atomic_",
    "global_load_block", "scratch_load_block",
];

fn whole(file: RegisterFile) -> Register {
    Register::new(file, 0, EVERY_REGISTER)
}

/// What M0 can reach from `base`. It has no sign.
fn from_base(base: Register) -> Register {
    Register { count: EVERY_REGISTER, half: None, ..base }
}

/// A callee may take its arguments in any register, and change any.
fn every_file() -> Vec<Register> {
    use RegisterFile::*;
    [Vector, Accumulator, Scalar, Vcc, Exec, Scc, M0, Mode, FlatScratch].map(whole).into()
}

impl Inst {
    fn name(&self) -> &'static str {
        self.mnemonic().unwrap_or_default()
    }

    /// Whether what its destination held still matters afterwards.
    pub fn keeps_destination(&self) -> bool {
        let is_partial =
            |modifier: &str| matches!(modifier, "dst_unused:UNUSED_PRESERVE" | "tfe" | "lwe");
        let fills_register = self.has_modifier(|modifier| modifier == "dst_sel:DWORD");
        KEEPING.iter().any(|start| self.name().starts_with(start))
            || (self.name().ends_with("_dpp") && !self.writes_every_lane())
            || (self.has_modifier(is_partial) && !fills_register)
            || self.loads_half_a_register()
            || self.has_narrow_result()
    }

    /// With `bound_ctrl`, a DPP lane that has no source gets 0, and only the masks leave lanes out.
    fn writes_every_lane(&self) -> bool {
        let wanted = ["bound_ctrl:1", "row_mask:0xf", "bank_mask:0xf"];
        wanted.iter().all(|&wanted| self.has_modifier(|modifier| modifier == wanted))
    }

    /// From gfx9 on, a 16-bit result may leave the other half of its register as it was.
    fn has_narrow_result(&self) -> bool {
        let name = self.name();
        if self.machine.family < Family::Gfx9
            || !name.starts_with("v_")
            || name.starts_with("v_pk_")
        {
            return false;
        }
        // The first type in a mnemonic is its result's.
        let bits = |part: &str| part.trim_start_matches(['b', 'f', 'i', 'u']).parse::<u8>().ok();
        let is_narrow = name.split('_').find_map(bits).is_some_and(|bits| bits <= 16);
        let is_whole_vector =
            |result: Register| result.file == RegisterFile::Vector && result.half.is_none();
        is_narrow && self.register_at(0).is_some_and(is_whole_vector)
    }

    /// The registers that it may read, although no operand is them.
    pub fn hidden_reads(&self) -> Vec<Register> {
        if self.llvm_flow() == Flow::Calls || self.name() == "s_trap" {
            return every_file();
        }
        // A register that may be written is also one that may be kept.
        let mut reads = self.hidden_writes();
        if self.name().contains("_movrels") {
            reads.extend(self.register_at(1).map(from_base));
        }
        if self.class() == Some(Class::Image) && self.machine.family < Family::Gfx10 {
            reads.extend(
                self.register_at(1).map(|first| Register { count: MOST_IMAGE_ADDRESSES, ..first }),
            );
        }
        // STATUS, and gfx12's STATE_PRIV, have SCC and whether VCC and EXEC are zero.
        if self.name().starts_with("s_getreg") && self.text().contains("_STAT") {
            reads.extend([RegisterFile::Scc, RegisterFile::Vcc, RegisterFile::Exec].map(whole));
        }
        if self.has_modifier(|modifier| modifier == "gds") {
            reads.push(whole(RegisterFile::M0));
        }
        for register in self.operands().filter_map(|operand| operand.register()) {
            match (register.file, register.first) {
                (RegisterFile::Other, SRC_VCCZ) => reads.push(whole(RegisterFile::Vcc)),
                (RegisterFile::Other, SRC_EXECZ) => reads.push(whole(RegisterFile::Exec)),
                (RegisterFile::Other, SRC_LDS_DIRECT) => reads.push(whole(RegisterFile::M0)),
                // The mode says whether it is skipped, and which register its number stands for.
                (RegisterFile::Vector, _) => reads.push(whole(RegisterFile::Mode)),
                _ => {}
            }
        }
        reads
    }

    /// The registers that it may write, although no operand says so.
    pub fn hidden_writes(&self) -> Vec<Register> {
        let name = self.name();
        let indexed = |places: &[usize]| {
            places.iter().filter_map(|&place| self.register_at(place)).map(from_base).collect()
        };
        if self.llvm_flow() == Flow::Calls {
            every_file()
        } else if name.contains("_movreld") || name.contains("_movrelsd") {
            indexed(&[0])
        } else if name.starts_with("v_swaprel") {
            indexed(&[0, 1])
        } else if name.starts_with("s_subvector_loop") {
            Vec::from_iter(self.register_at(0))
        } else if name.starts_with("s_setreg") {
            vec![whole(RegisterFile::FlatScratch)]
        } else if name == "s_setvskip" {
            vec![whole(RegisterFile::Mode)]
        } else {
            Vec::new()
        }
    }

    /// Whether it goes to an address that is not a branch's offset.
    pub fn is_indirect_jump(&self) -> bool {
        self.class() == Some(Class::Scalar)
            && self.branch_distance().is_none()
            && (self.llvm_flow() != Flow::Continues
                || matches!(
                    self.name(),
                    "s_cbranch_g_fork"
                        | "s_cbranch_join"
                        | "s_rfe_b64"
                        | "s_rfe_i64"
                        | "s_rfe_restore_b64"
                ))
    }
}
