//! One case or more for each row of the corrections, and for each modifier that changes a use. The
//! expected values are those of the sources that the rows name.

use std::collections::BTreeSet;

use super::corrections::{self, Destination, Sources};
use crate::isa::gcn::vectors::{self, Vector};
use crate::isa::gcn::{Inst, Machine};
use crate::isa::{Access, Flow, RegisterFile, Use};
use crate::target::WaveSize;

/// `gpu` is a GPU's name, perhaps with ` wave64` after it.
fn machine(gpu: &str) -> Machine {
    match gpu.strip_suffix(" wave64") {
        Some(name) => Machine::of(name.parse().unwrap(), Some(WaveSize::Wave64)).unwrap(),
        None => Machine::of(gpu.parse().unwrap(), None).unwrap(),
    }
}

fn parse(gpu: &str, text: &str) -> Inst {
    Inst::parse(text, machine(gpu)).unwrap_or_else(|error| panic!("{gpu} {text}: {error:?}"))
}

/// A register's name, after `=` if it is overwritten, `?` if it may be written, and `*` if all its
/// lanes are read.
fn describe(used: &Use) -> String {
    let sign = match used.access {
        Access::Read => "",
        Access::ReadAllLanes => "*",
        Access::Overwrite => "=",
        Access::MayWrite => "?",
    };
    let register = used.register;
    let is_half_of_mask =
        matches!(register.file, RegisterFile::Vcc | RegisterFile::Exec) && register.count == 1;
    let suffix = if is_half_of_mask { ["_lo", "_hi"][usize::from(register.first)] } else { "" };
    format!("{sign}{register}{suffix}")
}

/// Each line has a GPU, an instruction and its uses, with `|` between. The uses leave out the files
/// that are `ignored`, and their order does not matter.
#[track_caller]
fn check_without(ignored: &[RegisterFile], table: &str) {
    let mut failures = Vec::new();
    for line in table.trim().lines() {
        let [gpu, text, expected] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            panic!("{line}")
        };
        let mut uses = parse(gpu, text).effects().uses;
        uses.retain(|used| !ignored.contains(&used.register.file));
        let mut found = Vec::from_iter(uses.iter().map(describe));
        found.sort();
        found.dedup();
        let mut expected = Vec::from_iter(expected.split_whitespace());
        expected.sort_unstable();
        if found != expected {
            failures.push(format!("{}\n  has {}", line.trim(), found.join(" ")));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Every vector instruction reads EXEC and the mode.
#[track_caller]
fn check_vector(table: &str) {
    check_without(&[RegisterFile::Exec, RegisterFile::Mode], table);
}

#[track_caller]
fn check(table: &str) {
    check_without(&[RegisterFile::Mode], table);
}

#[test]
fn a_destination_that_is_written_in_part_is_kept() {
    check_vector(
        "
        gfx900  | s_cmov_b32 s0, s4                        | ?s0 s4 scc
        gfx900  | s_cmovk_i32 s0, 1                        | ?s0 scc
        gfx900  | s_bitset1_b64 s[0:1], s4                 | ?s[0:1] s4
        gfx900  | v_writelane_b32 v0, s1, 3                | ?v0 s1
        gfx803  | v_cvt_pkaccum_u8_f32 v0, v1, v2          | ?v0 v1 v2
        gfx942  | v_cvt_sr_fp8_f32 v0, v1, v2              | ?v0 v1 v2
        gfx950  | v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, v3 | ?v0 v1 v2 v3
        gfx1200 | global_load_block v[0:31], v40, s[0:1]   | ?v[0:31] v40 s[0:1] m0
        gfx1030 wave64 | s_subvector_loop_begin s0, 4      | ?s0 s0
    ",
    );
}

#[test]
fn an_accumulator_is_read() {
    check_vector(
        "
        gfx900  | v_mac_f32 v0, v1, v2           | =v0 v0 v1 v2
        gfx1030 | v_pk_fmac_f16 v0, v1, v2       | =v0 v0 v1 v2
        gfx1030 | v_fmac_f16 v0, v1, v2          | =v0.l v0.l v1.l v2.l
        gfx900  | s_addk_i32 s0, 1               | =s0 s0 =scc
        gfx900  | v_swap_b32 v0, v1              | =v0 v0 =v1 v1
        gfx1100 | v_swap_b16 v0.h, v1.l          | =v0.h v0.h =v1.l v1.l
        gfx1100 | v_dual_fmac_f32 v0, v2, v3 :: v_dual_mov_b32 v1, v5 | =v0 v0 v2 v3 =v1 v5
        gfx1030 | v_fmac_f32_dpp v0, v1, v2 row_shr:1 bound_ctrl:1    | =v0 v0 *v1 v2
    ",
    );
}

#[test]
fn an_atomic_writes_only_what_it_returns() {
    check_vector("
        gfx900  | buffer_atomic_add v0, off, s[0:3], 0                      | v0 s[0:3]
        gfx900  | buffer_atomic_add v0, off, s[0:3], 0 glc                  | =v0 v0 s[0:3]
        gfx900  | buffer_atomic_cmpswap v[0:1], off, s[0:3], 0 glc          | =v0 v[0:1] s[0:3]
        gfx900  | buffer_atomic_cmpswap_x2 v[0:3], off, s[0:3], 0 glc       | =v[0:1] v[0:3] s[0:3]
        gfx900  | buffer_atomic_cmpswap v[0:1], off, s[0:3], 0              | v[0:1] s[0:3]
        gfx900  | global_atomic_cmpswap v0, v[2:3], v[4:5], off glc         | =v0 v[2:3] v[4:5]
        gfx900  | s_atomic_cmpswap s[0:1], s[2:3], 0 glc                    | =s0 s[0:1] s[2:3]
        gfx1030 | image_atomic_cmpswap v[0:1], v2, s[0:7] dmask:0x3 dim:SQ_RSRC_IMG_1D glc | =v0 v[0:1] v2 s[0:7]
        gfx1030 | image_atomic_add v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D | v0 v2 s[0:7]
        gfx1200 | image_atomic_add_uint v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D th:TH_ATOMIC_RETURN | =v0 v0 v2 s[0:7]
    ");
}

#[test]
fn a_16_bit_result_keeps_the_other_half_by_generation() {
    check_vector("
        gfx803  | v_add_f16 v0, v1, v2                      | =v0 v1.l v2.l
        gfx900  | v_add_f16 v0, v1, v2                      | =v0 v1.l v2.l
        gfx1030 | v_add_f16 v0, v1, v2                      | =v0.l v1.l v2.l
        gfx1100 | v_add_f16 v0.h, v1.l, v2.h                | =v0.h v1.l v2.h
        gfx1200 | v_add_f16 v0, v1, v2                      | =v0.l v1.l v2.l
        gfx803  | v_mad_u16 v0, v1, v2, v3                  | =v0 v1.l v2.l v3.l
        gfx900  | v_mad_legacy_u16 v0, v1, v2, v3           | =v0 v1.l v2.l v3.l
        gfx900  | v_mad_u16 v0, v1, v2, v3                  | =v0.l v1.l v2.l v3.l
        gfx900  | v_mad_u16 v0, v1, v2, v3 op_sel:[0,1,0,1] | =v0.h v1.l v2.h v3.l
        gfx803  | v_mac_f16 v0, v1, v2                      | =v0 v0.l v1.l v2.l
        gfx900  | v_mac_f16 v0, v1, v2                      | =v0.l v0.l v1.l v2.l
        gfx1030 | v_cvt_f16_f32 v0, v1                      | =v0.l v1
        gfx1030 | v_cvt_f32_f16 v0, v1                      | =v0 v1.l
        gfx942  | v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1] | =v0.h v1 v2
        gfx906  | v_fma_mixlo_f16 v0, v1, v2, v3            | =v0.l v1 v2 v3
        gfx906  | v_fma_mixhi_f16 v0, v1, v2, v3 op_sel:[0,1,1] op_sel_hi:[1,1,0] | =v0.h v1.l v2.h v3
        gfx1100 wave64 | v_wmma_f16_16x16x16_f16 v[0:3], v[8:15], v[16:23], v[4:7] op_sel:[0,0,1] | =v0.h =v1.h =v2.h =v3.h ?v0.l ?v1.l ?v2.l ?v3.l *v[8:15] *v[16:23] *v[4:7]
    ");
}

/// From gfx11 on LLVM has forms that name halves of registers, and so says which operands have 16 bits.
/// Earlier GPUs, and gfx12's other forms, rely on the corrections for that.
#[test]
fn the_corrections_have_the_halves_that_llvm_names() {
    let mut compared = 0;
    let mut failures = BTreeSet::new();
    for generation in [11, 12] {
        for line in vectors::lines_of(generation) {
            let vector = Vector::parse(&line);
            if !vector.is_reversible || vector.machine.wave != WaveSize::Wave32 {
                continue;
            }
            let Ok(inst) = Inst::parse(vector.text, vector.machine) else { continue };
            let Some(places) = places_of_halves(&inst) else { continue };
            for (place, operand) in inst.operands().enumerate() {
                if let Some(register) = operand.register()
                    && register.file == RegisterFile::Vector
                    && register.half.is_some() != places.contains(&place)
                {
                    failures.insert(format!("operand {place} of {:?}", inst.op().unwrap()));
                }
            }
            compared += 1;
        }
    }
    // Before gfx11 these take their count from a whole register.
    failures.retain(|failure| {
        !["operand 3 of VAlignbitB32", "operand 3 of VAlignbyteB32"].contains(&failure.as_str())
    });
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(compared > 1000, "{compared}");
}

/// The places to which the corrections give 16 bits, if the instruction names any half.
fn places_of_halves(inst: &Inst) -> Option<Vec<usize>> {
    inst.operands().find_map(|operand| operand.register()?.half)?;
    let op = inst.op()?;
    let results =
        inst.operands().filter(|operand| operand.is_written && !operand.is_implicit).count();
    let mut places = Vec::new();
    if matches!(corrections::destination(op), Destination::Half | Destination::HalfFromGfx10) {
        places.extend(0..results);
    }
    if let Sources::Halves(sources) = corrections::sources(op) {
        places.extend(sources.iter().map(|source| results + source));
    }
    Some(places)
}

#[test]
fn an_op_sel_that_the_text_hides_leaves_the_halves_in_doubt() {
    let mut bytes = parse("gfx1030", "v_add_f16_e64 v0, v1, v2").bytes();
    bytes[1] |= 0b0100_1000;
    let uses = Inst::decode(machine("gfx1030"), &bytes).effects().uses;
    let found = Vec::from_iter(uses.iter().map(describe));
    assert!(found.iter().all(|used| !used.starts_with("=v0") && used != "v1.l"), "{found:?}");
}

#[test]
fn a_d16_load_writes_a_half_and_with_ecc_may_zero_the_other() {
    check_vector(
        "
        gfx900  | global_load_short_d16 v0, v[2:3], off              | =v0.l v[2:3]
        gfx906  | global_load_short_d16 v0, v[2:3], off              | =v0.l ?v0.h v[2:3]
        gfx1200 | ds_load_u8_d16_hi v0, v1                           | =v0.h v1
        gfx1030 | buffer_load_format_d16_xy v0, off, s[0:3], 0       | =v0 s[0:3]
        gfx1030 | buffer_load_format_d16_xyz v[0:1], off, s[0:3], 0  | =v0 =v1.l s[0:3]
        gfx803  | buffer_load_format_d16_x v0, off, s[0:3], 0        | ?v0 s[0:3]
        gfx1030 | image_load v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D d16 | =v0.l v2 s[0:7]
        gfx1030 | image_load v0, v2, s[0:7] dmask:0x3 dim:SQ_RSRC_IMG_1D d16 | =v0 v2 s[0:7]
    ",
    );
}

#[test]
fn sdwa_uses_the_parts_that_it_selects() {
    check_vector("
        gfx900  | v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_0 | =v0.h v1.l
        gfx900  | v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3 | ?v0.l v1.h
        gfx900  | v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD       | =v0 v1
        gfx900  | v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PRESERVE src0_sel:DWORD   | =v0 v1
        gfx1030 | v_add_f16_sdwa v0, v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:WORD_1 | =v0.l ?v0.h v1.l v2.h
        gfx900  | v_cmp_class_f32_sdwa s[0:1], v1, v2 src0_sel:DWORD src1_sel:BYTE_0 | =s[0:1] v1 v2.l
    ");
}

#[test]
fn dpp_keeps_the_lanes_that_it_may_skip() {
    check_vector(
        "
        gfx900  | v_add_f32_dpp v0, v1, v2 row_shr:1                           | ?v0 *v1 v2
        gfx900  | v_add_f32_dpp v0, v1, v2 row_shr:1 bound_ctrl:1              | =v0 *v1 v2
        gfx900  | v_add_f32_dpp v0, v1, v2 row_shr:1 bank_mask:0x7 bound_ctrl:1 | ?v0 *v1 v2
        gfx1030 | v_mov_b32_dpp v0, v1 row_mirror                              | ?v0 *v1
        gfx1030 | v_mov_b32_dpp v0, v1 row_mirror fi:1                         | =v0 *v1
        gfx1030 | v_mov_b32_dpp v0, v1 row_shl:1 fi:1                          | ?v0 *v1
        gfx1030 | v_mov_b32_dpp v0, v1 dpp8:[7,6,5,4,3,2,1,0]                  | =v0 *v1
    ",
    );
}

#[test]
fn some_operations_read_lanes_that_are_off() {
    check_vector("
        gfx900  | v_readlane_b32 s0, v1, s2                        | =s0 *v1 s2
        gfx900  | v_readfirstlane_b32 s0, v1                       | =s0 v1
        gfx1030 | v_permlanex16_b32 v0, v1, s2, s3                 | ?v0 *v1 s2 s3
        gfx1030 | v_permlanex16_b32 v0, v1, s2, s3 op_sel:[0,1]    | =v0 *v1 s2 s3
        gfx1100 | v_permlane64_b32 v0, v1                          | ?v0 *v1
        gfx950  | v_permlane32_swap_b32 v0, v1                     | ?v0 ?v1 *v0 *v1
        gfx1200 | ds_bpermute_b32 v0, v1, v2                       | =v0 v1 v2
        gfx1200 | ds_bpermute_fi_b32 v0, v1, v2                    | =v0 v1 *v2
        gfx950  | ds_read_b64_tr_b16 v[0:1], v2                    | =v[0:1] *v2
        gfx908  | v_mfma_f32_4x4x1f32 a[0:3], v1, v2, a[4:7]       | =a[0:3] *v1 *v2 *a[4:7]
        gfx950  | v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[4:7] | =a[0:3] *v[0:7] *v[8:15] *a[4:7]
        gfx908  | v_accvgpr_read_b32 v0, a1                        | =v0 a1
        gfx1100 | v_interp_p10_f32 v0, v1, v2, v3                  | =v0 *v1 v2 *v3
        gfx1030 | image_sample v0, v1, s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_1D | =v0 *v1 s[0:7] s[8:11]
    ");
}

#[test]
fn a_source_is_read_only_in_the_part_that_is_used() {
    check_vector(
        "
        gfx900  | v_pk_add_f16 v0, v1, v2                                   | =v0 v1 v2
        gfx900  | v_pk_add_f16 v0, v1, v2 op_sel:[0,1] op_sel_hi:[0,1]      | =v0 v1.l v2.h
        gfx90a  | v_pk_mul_f32 v[0:1], v[2:3], s[4:5] op_sel_hi:[1,0]       | =v[0:1] v[2:3] s4
        gfx90a  | v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,0]          | =v[0:1] v3 v[4:5]
        gfx90a  | v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]          | =v[0:1] v2 v5
        gfx900  | v_cmp_lt_u16 vcc, v1, v2                                  | =vcc v1.l v2.l
        gfx900  | v_mad_u32_u16 v0, v1, v2, v3 op_sel:[1,0,0,0]             | =v0 v1.h v2.l v3
        gfx900  | v_cvt_f32_ubyte2 v0, v1                                   | =v0 v1.h
        gfx900  | ds_write_b16 v0, v1                                       | v0 v1.l
        gfx900  | buffer_store_byte_d16_hi v0, v1, s[0:3], 0 offen          | v0.h v1 s[0:3]
        gfx1200 | scratch_store_b8 off, v1, s0                              | v1.l s0 flat_scratch
    ",
    );
}

#[test]
fn a_constant_may_hide_half_of_a_source() {
    check_vector(
        "
        gfx1030 | v_and_b32 v0, 0xffff, v1              | =v0 v1.l
        gfx1030 | v_and_b32 v0, 0xffff0000, v1          | =v0 v1.h
        gfx1030 | v_and_b32 v0, 0x1ffff, v1             | =v0 v1
        gfx1030 | v_and_or_b32 v0, v1, 0xff, v2         | =v0 v1.l v2
        gfx1030 | v_lshlrev_b32 v0, 16, v1              | =v0 v1.l
        gfx1030 | v_lshlrev_b32 v0, 15, v1              | =v0 v1
        gfx1030 | v_lshlrev_b32 v0, 32, v1              | =v0 v1
        gfx1030 | v_ashrrev_i32 v0, 16, v1              | =v0 v1.h
        gfx1030 | v_lshl_or_b32 v0, v1, 16, v2          | =v0 v1.l v2
        gfx1030 | v_bfe_i32 v0, v1, 0, 16               | =v0 v1.l
        gfx1030 | v_bfe_u32 v0, v1, 1, 16               | =v0 v1
        gfx1030 | v_bfi_b32 v0, 0xffff, v1, v2          | =v0 v1.l v2.h
        gfx1030 | v_perm_b32 v0, v1, v2, 0x5040302      | =v0 v1.l v2.h
        gfx1030 | v_perm_b32 v0, v1, v2, 0x0b040100     | =v0 v1 v2.l
        gfx1030 | v_perm_b32 v0, v1, v2, s0             | =v0 v1 v2 s0
        gfx1100 | v_dual_mov_b32 v0, v2 :: v_dual_and_b32 v1, 0xffff, v3 | =v0 v2 =v1 v3.l
    ",
    );
}

#[test]
fn an_index_reaches_from_its_base_to_the_end_of_the_file() {
    check(
        "
        gfx803  | v_movreld_b32 v4, v1     | ?v[4:255] v1 m0 exec
        gfx803  | v_movrels_b32 v0, v4     | =v0 v[4:255] m0 exec
        gfx1030 | v_movrelsd_2_b32 v8, v4  | ?v[8:255] v[4:255] m0 exec_lo
        gfx1030 | v_swaprel_b32 v8, v4     | ?v[8:255] ?v[4:255] v[8:255] v[4:255] m0 exec_lo
        gfx1250 | v_movreld_b32 v4, v1     | ?v[4:1023] v1 m0 exec_lo
        gfx900  | s_movreld_b64 s[8:9], 0  | ?s[8:101] m0
        gfx1030 | s_movrels_b32 s0, s8     | =s0 s[8:105] m0
    ",
    );
}

#[test]
fn images_and_buffers_use_the_registers_that_their_modifiers_say() {
    check_vector("
        gfx900  | buffer_load_dword v1, s[0:3], 0 offen lds            | v1 s[0:3] m0
        gfx942  | global_load_lds_dword v[2:3], off                    | v[2:3] m0
        gfx942  | scratch_load_lds_dword v2, off                       | v2 m0 flat_scratch
        gfx1250 | global_load_async_to_lds_b32 v1, v[2:3], off         | v1 v[2:3]
        gfx1030 | buffer_load_dword v[0:1], off, s[0:3], null tfe      | ?v[0:1] s[0:3]
        gfx1030 | image_load v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D lwe  | ?v[0:1] v2 s[0:7]
        gfx1030 | image_load v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D r128 | =v0 v2 s[0:3]
        gfx900  | image_load v0, v2, s[0:7] dmask:0x1                  | =v0 v[2:5] s[0:7]
        gfx900  | image_load v0, v254, s[0:7] dmask:0x1                | =v0 v[254:255] s[0:7]
        gfx900  | image_sample_c_d v0, v[2:4], s[0:7], s[8:11] dmask:0x1 | =v0 *v[2:13] s[0:7] s[8:11]
    ");
}

#[test]
fn m0_is_read_only_where_the_gpu_needs_it() {
    check_vector(
        "
        gfx803  | ds_read_b32 v0, v1                    | =v0 v1 m0
        gfx900  | ds_read_b32 v0, v1                    | =v0 v1
        gfx900  | ds_read_b32 v0, v1 gds                | =v0 v1 m0
        gfx1030 | ds_read_b32 v0, v1 gds                | =v0 v1 m0
        gfx900  | ds_read_addtid_b32 v0                 | =v0 m0
        gfx1030 | ds_append v0                          | =v0 m0
        gfx900  | v_mov_b32 v0, src_lds_direct          | =v0 m0
        gfx1100 | s_sendmsg sendmsg(MSG_INTERRUPT)      | m0
        gfx1100 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)  |
        gfx900  | s_set_gpr_idx_on s0, gpr_idx(SRC0)    | s0 ?m0
    ",
    );
}

#[test]
fn masks_have_the_width_of_the_wave_or_of_the_operation() {
    check(
        "
        gfx1030        | v_cmpx_lt_f32 v1, v2              | v1 v2 exec_lo =exec_lo
        gfx900         | v_cmpx_lt_f32 vcc, v1, v2         | v1 v2 exec =exec =vcc
        gfx1030        | v_div_fmas_f32 v0, v1, v2, v3     | =v0 v1 v2 v3 vcc_lo exec_lo
        gfx1030 wave64 | v_div_fmas_f32 v0, v1, v2, v3     | =v0 v1 v2 v3 vcc exec
        gfx1030        | s_cbranch_vccz 1                  | vcc_lo
        gfx1030        | s_mov_b32 s0, src_execz           | =s0 exec_lo
        gfx1030 wave64 | s_and_saveexec_b32 s0, s1         | =s0 s1 exec_lo =exec_lo =scc
        gfx1030        | s_and_saveexec_b64 s[0:1], s[2:3] | =s[0:1] s[2:3] exec =exec =scc
        gfx1030        | s_add_u32 null, s0, src_shared_base | s0 =scc
    ",
    );
}

#[test]
fn control_instructions_use_registers_that_they_do_not_name() {
    check(
        "
        gfx900  | s_setvskip s0, 1                              | s0
        gfx900  | s_cbranch_i_fork s[40:41], 1                  | s[40:41] exec ?exec ?s[0:31]
        gfx900  | s_cbranch_join s40                            | s40 ?exec s[0:31]
        gfx900  | s_getreg_b32 s0, hwreg(HW_REG_STATUS)         | =s0 scc vcc exec
        gfx900  | s_getreg_b32 s0, hwreg(HW_REG_HW_ID)          | =s0
        gfx1200 | s_setreg_b32 hwreg(4), s0                     | s0 ?scc
        gfx1030 | s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s0    | s0 =flat_scratch
        gfx1030 | s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO, 0, 8), s0 | s0 ?flat_scratch
        gfx900  | s_sendmsg sendmsg(MSG_GET_DOORBELL)           | m0 exec ?exec
        gfx803  | s_trap 1                                      | s[0:1] v0 =ttmp[0:1]
        gfx900  | s_trap 2                                      | s[0:1] =ttmp[0:1]
        gfx1200 | s_trap 2                                      | =ttmp[0:1]
        gfx900  | s_trap 3                                      | =ttmp[0:1]
        gfx900  | s_swappc_b64 s[30:31], s[4:5]                 | =s[30:31] s[4:5]
        gfx900  | s_trap 9 | *v[0:255] s[0:101] ttmp[0:15] vcc exec scc m0 flat_scratch =ttmp[0:1]
    ",
    );
}

#[test]
fn a_word_that_is_no_instruction_may_use_everything() {
    let effects = Inst::decode(machine("gfx90a"), &[0xff; 4]).effects();
    let found = Vec::from_iter(effects.uses.iter().map(describe));
    for expected in
        ["*v[0:255]", "?v[0:255]", "*a[0:255]", "?a[0:255]", "s[0:101]", "?scc", "?exec", "m0"]
    {
        assert!(found.iter().any(|used| used == expected), "no {expected} in {found:?}");
    }
}

#[test]
fn each_kind_of_flow_is_told_apart() {
    for (gpu, text, flow) in [
        ("gfx900", "s_nop 0", Flow::Next),
        ("gfx900", "s_trap 2", Flow::Next),
        ("gfx900", "s_cbranch_execz 1", Flow::Branch),
        ("gfx900", "s_cbranch_g_fork s[0:1], s[2:3]", Flow::Branch),
        ("gfx900", "s_cbranch_i_fork s[0:1], 1", Flow::Branch),
        ("gfx900", "s_cbranch_join s0", Flow::Branch),
        ("gfx900", "s_branch 1", Flow::Jump),
        ("gfx900", "s_setpc_b64 s[0:1]", Flow::Jump),
        ("gfx1250", "s_add_pc_i64 16", Flow::Jump),
        ("gfx900", "s_call_b64 s[0:1], 1", Flow::Call),
        ("gfx1250", "s_swap_pc_i64 s[0:1], s[2:3]", Flow::Call),
        ("gfx900", "s_rfe_b64 s[0:1]", Flow::Return),
        ("gfx900", "s_rfe_restore_b64 s[0:1], s2", Flow::Return),
        ("gfx1250", "s_rfe_i64 s[0:1]", Flow::Return),
        ("gfx600", "s_endpgm", Flow::End),
        ("gfx900", "s_endpgm_saved", Flow::End),
        ("gfx900", "s_endpgm_ordered_ps_done", Flow::End),
        ("gfx1030", "s_code_end", Flow::End),
    ] {
        assert_eq!(parse(gpu, text).flow(), flow, "{text}");
    }
}

/// Each line has a GPU, an instruction, and what `describe` gives for it, with `|` between.
#[track_caller]
fn check_counters(describe: fn(&Inst) -> Vec<String>, table: &str) {
    for line in table.trim().lines() {
        let [gpu, text, expected] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            panic!("{line}")
        };
        assert_eq!(describe(&parse(gpu, text)).join(" "), expected, "{gpu} {text}");
    }
}

/// Each counter's name, after `~` if the operation may finish out of order.
fn events(inst: &Inst) -> Vec<String> {
    let mut names = Vec::new();
    for event in inst.effects().events {
        names.push(format!("{}{}", if event.is_in_order { "" } else { "~" }, event.counter));
    }
    names
}

fn waits(inst: &Inst) -> Vec<String> {
    inst.effects().waits.iter().map(|wait| format!("{}({})", wait.counter, wait.at_most)).collect()
}

#[test]
fn each_access_is_counted_as_its_generation_counts_it() {
    check_counters(events, "
        gfx900  | v_add_f32 v0, v1, v2                          |
        gfx900  | s_load_dword s0, s[0:1], 0                    | ~lgkmcnt
        gfx1200 | s_load_b32 s0, s[0:1], 0                      | ~kmcnt
        gfx1250 | s_load_b32 s0, s[0:1], 0                      | ~kmcnt ~xcnt
        gfx600  | s_memtime s[0:1]                              | ~lgkmcnt
        gfx1100 | s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL) | ~lgkmcnt
        gfx1200 | s_barrier_signal_isfirst -1                   | ~kmcnt
        gfx900  | ds_read_b32 v0, v1                            | lgkmcnt
        gfx900  | ds_read_b32 v0, v1 gds                        | ~lgkmcnt ~expcnt
        gfx1200 | ds_store_b32 v0, v1                           | dscnt
        gfx1100 | lds_param_load v0, attr0.x                    | expcnt
        gfx900  | exp mrt0 v0, v1, v2, v3                       | ~expcnt
        gfx600  | buffer_store_dword v0, off, s[0:3], 0         | vmcnt ~expcnt
        gfx900  | buffer_store_dword v0, off, s[0:3], 0         | vmcnt
        gfx1030 | buffer_store_dword v0, off, s[0:3], 0         | vscnt
        gfx1030 | buffer_load_dword off, s[0:3], 0 lds          | vmcnt
        gfx1030 | global_atomic_add v[0:1], v2, off             | vscnt
        gfx1030 | image_atomic_add v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D | vscnt
        gfx1030 | global_atomic_add v3, v[0:1], v2, off glc     | vmcnt
        gfx1030 | buffer_gl0_inv                                |
        gfx90a  | buffer_wbl2                                   | vmcnt
        gfx900  | flat_load_dword v0, v[0:1]                    | ~vmcnt ~lgkmcnt
        gfx1030 | flat_load_dword v0, v[0:1]                    | vmcnt lgkmcnt
        gfx1200 | flat_store_b32 v[0:1], v2                     | ~storecnt dscnt
        gfx1200 | global_load_b32 v0, v[0:1], off               | loadcnt
        gfx1200 | global_store_b32 v[0:1], v2, off              | storecnt
        gfx1200 | global_inv                                    | loadcnt
        gfx1200 | global_wb                                     | storecnt
        gfx1200 | image_load v0, v1, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D | loadcnt
        gfx1200 | image_sample v0, v1, s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_1D | samplecnt
        gfx1200 | image_bvh_intersect_ray v[0:3], [v4, v5, v[6:8], v[9:11], v[12:14]], s[0:3] | bvhcnt
        gfx1250 | global_load_b32 v0, v[0:1], off               | loadcnt xcnt
        gfx1250 | global_load_async_to_lds_b32 v1, v[2:3], off  | ~asynccnt xcnt
        gfx1250 | tensor_load_to_lds s[0:3], s[4:11]            | ~tensorcnt
    ");
}

#[test]
fn each_wait_lists_the_counts_that_it_is_sure_of() {
    check_counters(waits, "
        gfx900  | s_waitcnt vmcnt(17) lgkmcnt(0)           | vmcnt(17) lgkmcnt(0)
        gfx1100 | s_waitcnt expcnt(1)                      | expcnt(1)
        gfx1030 | s_waitcnt_vscnt null, 2                  | vscnt(2)
        gfx1030 | s_waitcnt_vscnt s0, 0                    |
        gfx1030 | s_waitcnt_depctr 0                       |
        gfx1030 | s_wait_idle                              | vmcnt(0) vscnt(0) lgkmcnt(0) expcnt(0)
        gfx1200 | s_wait_kmcnt 0                           | kmcnt(0)
        gfx1200 | s_wait_loadcnt 0x3f                      |
        gfx1200 | s_wait_loadcnt_dscnt 0x301               | loadcnt(3) dscnt(1)
        gfx1200 | s_wait_storecnt_dscnt 0                  | storecnt(0) dscnt(0)
        gfx1200 | s_waitcnt vmcnt(5) | expcnt(0) loadcnt(0) storecnt(0) samplecnt(0) bvhcnt(0) dscnt(0) kmcnt(0)
        gfx1250 | s_wait_xcnt 1                            | xcnt(1)
        gfx1100 | v_interp_p2_f32 v0, v1, v2, v3 wait_exp:2 | expcnt(2)
        gfx1100 | v_interp_p2_f32 v0, v1, v2, v3 wait_exp:0 | expcnt(0)
        gfx1100 | v_interp_p2_f32 v0, v1, v2, v3 wait_exp:7 |
    ");
}
