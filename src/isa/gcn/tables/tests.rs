//! What the tables say of operations and encodings.

use super::form::Row;
use super::{Encoding, Extension, Fact, OPCODES, Op};
use crate::isa::gcn::{Inst, Machine};

fn machine(gpu: &str) -> Machine {
    Machine::of(gpu.parse().unwrap(), None).unwrap()
}

fn parse(gpu: &str, text: &str) -> Inst {
    Inst::parse(text, machine(gpu)).unwrap()
}

#[test]
fn a_pair_has_the_operations_of_its_halves() {
    let pair =
        parse("gfx1100", "v_dual_mul_dx9_zero_f32 v0, v1, v2 :: v_dual_add_nc_u32 v3, v4, v5");
    assert_eq!(pair.op(), Some(Op::Vopd));
    assert_eq!(pair.pair_ops(), Some([Op::VMulLegacyF32, Op::VAddU32]));
    assert_eq!(parse("gfx1100", "v_add_f32 v0, v1, v2").pair_ops(), None);

    let bitop =
        parse("gfx1250", "v_dual_mov_b32 v0, v1 :: v_dual_bitop2_b32 v3, v4, v6 bitop3:0x14");
    assert_eq!(bitop.pair_ops(), Some([Op::VMovB32, Op::VBitop2B32]));
}

#[test]
fn an_operation_has_its_own_rows_on_each_gpu() {
    let rows = |op: Op, gpu| -> Vec<_> {
        op.rows(machine(gpu)).map(|row| (row.form().encoding, row.number)).collect()
    };
    assert_eq!(rows(Op::VAddCoU32, "gfx600"), [(Encoding::Vop2, 37), (Encoding::Vop3, 293)]);
    assert_eq!(rows(Op::VAddU32, "gfx803"), []);
    assert_eq!(rows(Op::DsReadB32, "gfx1100"), [(Encoding::Ds, 54)]);
    assert_eq!(rows(Op::SEndpgm, "gfx1200"), [(Encoding::Sopp, 48)]);
}

#[test]
fn a_mnemonic_has_its_rows_in_the_order_of_their_operations() {
    for opcode in &OPCODES {
        assert!(opcode.rows.is_sorted_by_key(Row::op), "{}", opcode.mnemonic);
    }
}

#[test]
fn an_instruction_knows_its_encoding() {
    let plain = [
        ("gfx600", "s_load_dword s0, s[0:1], 0x0", Encoding::Smem),
        ("gfx900", "v_cmp_eq_u32 vcc, v0, v1", Encoding::Vopc),
        ("gfx900", "v_cmp_eq_u32 s[0:1], v0, v1", Encoding::Vop3),
        ("gfx900", "v_pk_add_f16 v0, v1, v2", Encoding::Vop3p),
        ("gfx908", "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", Encoding::Vop3p),
        ("gfx900", "flat_load_dword v0, v[0:1]", Encoding::Flat),
        ("gfx900", "global_load_dword v0, v[0:1], off", Encoding::Global),
        ("gfx1200", "scratch_load_b32 v0, v1, off", Encoding::Scratch),
        ("gfx1100", "v_interp_p2_f32 v0, v1, v2, v3", Encoding::Vinterp),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2", Encoding::Vopd),
    ];
    for (gpu, text, encoding) in plain {
        assert_eq!(parse(gpu, text).encoding(), Some(encoding), "{text}");
        assert_eq!(parse(gpu, text).extension(), None, "{text}");
    }
    let sdwa = parse("gfx900", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1");
    assert_eq!((sdwa.encoding(), sdwa.extension()), (Some(Encoding::Vop1), Some(Extension::Sdwa)));
    let dpp = parse("gfx1100", "v_fma_f32_e64_dpp v0, v1, v2, v3 dpp8:[7,6,5,4,3,2,1,0]");
    assert_eq!((dpp.encoding(), dpp.extension()), (Some(Encoding::Vop3), Some(Extension::Dpp8)));
}

#[test]
fn an_operation_has_llvm_s_facts() {
    use Fact::*;
    let expected: [(Op, &[Fact]); 8] = [
        (Op::VAddF32, &[]),
        (Op::SWaitcnt, &[]),
        (Op::SLoadDword, &[Loads, LgkmCnt]),
        (Op::DsWriteB32, &[Stores, LgkmCnt]),
        (Op::FlatAtomicAdd, &[Loads, Stores, Atomic, VmCnt, LgkmCnt]),
        (Op::GlobalLoadShortD16Hi, &[Loads, D16Load, VmCnt]),
        (Op::ImageLoad, &[Loads, VmCnt, ExpCnt]),
        (Op::ImageSampleLz, &[Loads, Samples, VmCnt, ExpCnt]),
    ];
    for (op, facts) in expected {
        for fact in [Loads, Stores, Atomic, Samples, D16Load, VmCnt, LgkmCnt, ExpCnt] {
            assert_eq!(op.has(fact), facts.contains(&fact), "{op:?} and {fact:?}");
        }
    }
}
