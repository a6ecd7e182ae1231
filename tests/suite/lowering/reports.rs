//! What `check` says of a translation, and what stops one.

use amdpatch::{Assessment, KernelVerdict, Port, Program, Verdict};
use amdpatch_testkit::bundle;

use super::translated;
use crate::assembly::*;
use crate::llvm::{assembled, compiled, linked};
use crate::porting::*;
use crate::support::*;

fn kernel<'a>(assessment: &'a Assessment, name: &str) -> &'a KernelVerdict {
    assessment.kernels.iter().find(|kernel| kernel.name() == name).unwrap()
}

/// The mnemonics of its multiply-adds and dot products.
fn arithmetic_of(object: &[u8]) -> Vec<String> {
    let mut mnemonics = Vec::new();
    for instruction in instructions(object) {
        let text = instruction.to_string();
        if text.starts_with("v_fma") || text.starts_with("v_dot") {
            mnemonics.push(text.split(' ').next().unwrap().to_owned());
        }
    }
    mnemonics
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_lowering_has_the_operations_that_clang_gives_the_destination() {
    const FUSED: &str = "void k(global float *p) { p += __builtin_amdgcn_workitem_id_x(); \
                         p[0] = __builtin_fmaf(p[1], p[2], p[0]); }";
    const DOT: &str = "void k(global float *p, global uint *pairs) { \
                       typedef _Float16 h2 __attribute__((ext_vector_type(2))); \
                       uint i = __builtin_amdgcn_workitem_id_x(); \
                       h2 a = __builtin_astype(pairs[i], h2), b = __builtin_astype(pairs[i + 64], h2); \
                       p[i] = __builtin_fmaf(a.y, b.y, __builtin_fmaf(a.x, b.x, p[i])); }";
    for (from, to, body) in [("gfx906", "gfx900", FUSED), ("gfx1030", "gfx1010", DOT)] {
        let [source, own] =
            [from, to].map(|gpu| compiled("clang-22", &format!("-mcpu={gpu} -ffast-math"), body));
        assert_ne!(arithmetic_of(&source), arithmetic_of(&own));
        assert_eq!(arithmetic_of(&translated(&source, to).unwrap()), arithmetic_of(&own));
    }
}

#[test]
fn a_simple_lowering_has_no_instruction_to_spare() {
    let lowered = |gpu, code, to| text_of(&retargeted(&kernel_of(gpu, code), to));
    assert_eq!(lowered("v5", "v_fmac_f32 v0, v1, v2", "gfx900"), "v_fma_f32 v0, v1, v2, v0");
    assert_eq!(
        lowered("gfx1030", "v_dot2c_f32_f16 v0, v1, v2", "gfx1010"),
        "v_fma_mix_f32 v0, v1, v2, v0 op_sel_hi:[1,1,0]; v_fma_mix_f32 v0, v1, v2, v0 op_sel:[1,1,0] op_sel_hi:[1,1,0]"
    );
}

#[test]
fn only_the_kernel_that_may_round_differently_has_the_caveat() {
    let file = kernel_of("gfx1030", "v_dot2_f32_f16 v0, v1, v2, v3");
    let assessment = check(&file, "gfx1010");
    assert_eq!(assessment.verdict, Verdict::Runs);
    let [caveat] = &kernel(&assessment, "mix").caveats[..] else { panic!("{assessment:?}") };
    assert!(caveat.contains("round differently") && assessment.caveats.contains(caveat));
    assert_eq!(kernel(&assessment, "twist").caveats, [""; 0]);

    let exact = kernel_of("gfx1030", "v_dot4c_i32_i8 v0, v1, v2");
    assert_eq!(kernel(&check(&exact, "gfx1010"), "mix").caveats, [""; 0]);
    assert_eq!(kernel(&check(&file, "gfx1012"), "mix").cost.lowered, 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_same_opcode_can_have_a_caveat() {
    for (code, caveat) in [
        ("v_mfma_f32_4x4x4_16b_f16 v[0:3], v[4:5], v[6:7], 0", "flushes subnormals"),
        ("v_mfma_f32_4x4x4_16b_bf16 v[0:3], v[4:5], v[6:7], 0", "flushes subnormals"),
        ("global_atomic_add v0, v1, s[0:1]", "fewer atomics"),
        ("global_atomic_add_f32 v0, v1, s[0:1]", "gfx90a flushes subnormals"),
        ("v_mfma_f32_4x4x1_16b_f32 v[0:3], v4, v6, 0\nds_add_f32 v8, v9", ""),
    ] {
        let assessment = check(&assembled("gfx942", code, ""), "gfx90a");
        assert_eq!(assessment.verdict, Verdict::Runs);
        let said = assessment.kernels[0].caveats.concat();
        assert!(said.contains(caveat) && said.is_empty() == caveat.is_empty(), "{code}: {said}");
    }
}

/// A kernel that uses every one of its `count` vector registers after `code`.
fn with_live_vectors(gpu: &str, code: &str, count: u32, fields: &str) -> Vec<u8> {
    let stores: String = (1..count).map(|number| format!("\nds_write_b32 v0, v{number}")).collect();
    linked(
        &assembled(
            gpu,
            &format!("{code}{stores}"),
            &format!(".amdhsa_next_free_vgpr {count}\n{fields}"),
        ),
        "",
    )
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_cost_is_that_of_the_output() {
    let file = with_live_vectors("gfx906", "v_dot4_i32_i8 v1, v2, v3, v1", 24, "");
    let cost = check(&file, "gfx900").kernels[0].cost;
    let output = translated(&file, "gfx900").unwrap();
    assert_eq!((cost.lowered, cost.spilled, cost.added_vgprs), (1, 0, 2));
    assert_eq!(cost.added_instructions, instructions(&output).len() - instructions(&file).len());
    assert_eq!(resources_of(&output).vgprs, Some(28));
    // 256 registers hold ten waves of 24, and nine of 28.
    assert_eq!(cost.occupancy.map(|waves| (waves.before, waves.after)), Some((10, 9)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_with_no_room_spills_or_says_why_it_cannot() {
    const DOT: &str = "v_dot4_i32_i8 v1, v2, v3, v1";
    // With one more register, its work-group of 1,024 would not fit.
    let file = with_live_vectors("gfx906", DOT, 64, ".amdhsa_private_segment_fixed_size 6");
    assert_eq!(check(&file, "gfx900").kernels[0].cost.spilled, 1);
    let resources = resources_of(&translated(&file, "gfx900").unwrap());
    assert_eq!((resources.vgprs, resources.scratch_bytes), (Some(64), Some(16)));

    for (code, fields) in [
        (DOT, ".amdhsa_uses_dynamic_stack 1"),
        (&format!("s_mov_b32 flat_scratch_lo, 7\n{DOT}"), ""),
    ] {
        let file = with_live_vectors("gfx906", code, 256, fields);
        expect(
            &file,
            "gfx900",
            Verdict::Blocked,
            "out of registers for a lowering, and cannot spill",
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_metadata_has_the_room_for_spills() {
    let registers: Vec<String> = (0..64).map(|number| format!("v{number}")).collect();
    let stores: String =
        registers.iter().map(|register| format!("\\nds_write_b32 v0, {register}")).collect();
    let body = format!(
        "__attribute__((amdgpu_flat_work_group_size(1024, 1024))) void k() {{ __asm volatile(\"v_dot4_i32_i8 v1, v2, v3, v1{stores}\" ::: \"v63\"); }}"
    );
    let output = translated(&compiled("clang-22", "-mcpu=gfx906", &body), "gfx900").unwrap();
    let sandbox = Sandbox::with(&[("k.co", &output)]);
    assert!(
        sandbox.tool("llvm-readelf-22 --notes k.co").contains(".private_segment_fixed_size: 8\n")
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn wgp_mode_is_left_only_where_the_work_group_fits() {
    let is_split = |registers, fields| {
        let file =
            with_live_vectors("gfx1030", "ds_read_b64 v[2:3], v0\ns_waitcnt 0", registers, fields);
        let output = translated(&file, "gfx1010").unwrap();
        let sandbox = Sandbox::with(&[("k.co", &output)]);
        let descriptor = sandbox.tool("llvm-objdump-22 -D -j .rodata k.co");
        let is_split = text_of(&output).contains("ds_read_b32");
        assert_eq!(descriptor.contains(".amdhsa_workgroup_processor_mode 1"), is_split);
        is_split
    };
    // 32 waves of 64 registers fill the two SIMDs of a compute unit.
    assert!(!is_split(64, "") && is_split(65, ""));
    assert!(!is_split(65, ".amdhsa_workgroup_processor_mode 0"));

    // The temporaries of another lowering count too.
    let file =
        with_live_vectors("gfx1030", "ds_write_b64 v0, v[2:3]\nv_dot4c_i32_i8 v1, v2, v3", 64, "");
    assert!(text_of(&translated(&file, "gfx1010").unwrap()).contains("v3 offset:4"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_access_that_may_be_atomic_stays_whole_in_the_lanes_where_it_is_aligned() {
    let code = "v_lshlrev_b32 v0, 2, v0\nds_write_b64 v0, v[2:3] offset:4\nv_mov_b32 v0, 0";
    let fields = ".amdhsa_wavefront_size32 1\n.amdhsa_group_segment_fixed_size 256";
    let output = translated(&with_live_vectors("gfx1030", code, 100, fields), "gfx1010").unwrap();
    let trace = Sandbox::with(&[("k.co", &output)])
        .run("run k.co --kernel k --grid 32 --group 32 --trace")
        .ok();
    let lanes_of = |mnemonic| {
        let line = trace.lines().find(|line| line.contains(mnemonic)).unwrap();
        line.split(' ').find(|word| word.starts_with("exec=")).unwrap()
    };
    assert_eq!(lanes_of("ds_write_b64"), "exec=0xaaaaaaaa");
    assert_eq!(lanes_of("ds_write_b32"), "exec=0x55555555");
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_has_no_lowering_is_blocked_by_name_and_nothing_is_written() {
    for (from, code, to, cause) in [
        (
            "gfx942",
            "v_smfmac_f32_16x16x32_f16 v[0:3], v[4:5], v[8:11], v6",
            "gfx90a",
            "has no v_smfmac_f32_16x16x32_f16",
        ),
        ("gfx950", "v_cvt_pk_fp8_f32 v0, v1, v2", "gfx942", "different formats of 8-bit floats"),
        ("gfx950", "v_cvt_pk_fp8_f32 v0, v1, v2", "gfx90a", "has no v_cvt_pk_fp8_f32"),
        // No manual says what it would clamp.
        ("gfx950", "v_cvt_pk_bf16_f32 v0, v1, v2 clamp", "gfx942", "has no v_cvt_pk_bf16_f32"),
    ] {
        let file = assembled(from, &format!("v_mov_b64 v[0:1], 0\n{code}"), "");
        let sandbox = Sandbox::with(&[("in", &file)]);
        sandbox.run(&format!("retarget in --to {to} --accept-unproven -o out")).fails(1, cause);
        assert_eq!(sandbox.names(), ["in"]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_source_that_needs_the_least_wins() {
    let object = |gpu, code| linked(&assembled(gpu, code, ""), "");
    let one = "v_fmac_f32 v0, v1, v2";
    let two = "v_fmac_f32 v0, v1, v2\nv_fmac_f32 v3, v1, v2";
    for (for_gfx906, for_gfx908, best) in [(one, two, "gfx906"), (two, one, "gfx908")] {
        let file = bundle::plain(
            &[("gfx906", &object("gfx906", for_gfx906)), ("gfx908", &object("gfx908", for_gfx908))],
            8,
        );
        let (assessment, _) =
            Port::to("gfx900".parse().unwrap()).retarget(&Program::parse(&file).unwrap()).unwrap();
        assert_eq!(assessment.sources[0].gpu().to_string(), best);
    }
}

/// The instructions that order memory, as their mnemonics and cache bits.
fn ordering_of(object: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for instruction in instructions(object) {
        let text = instruction.to_string();
        let is_kept = |word: &&str| {
            ["global_", "buffer_", "glc", "slc", "scc"].iter().any(|start| word.starts_with(start))
        };
        let words: Vec<&str> = text.split(' ').filter(is_kept).collect();
        if !words.is_empty() {
            lines.push(words.join(" "));
        }
    }
    lines
}

#[test]
#[ignore = "needs LLVM 22"]
fn cache_bits_and_operations_are_those_that_clang_gives_gfx90a() {
    let mut steps = String::new();
    for scope in ["DEVICE", "SYSTEM"] {
        let scope = format!("__MEMORY_SCOPE_{scope}");
        steps += &format!(
            "x += __scoped_atomic_load_n(p, __ATOMIC_ACQUIRE, {scope});
             __scoped_atomic_store_n(p, x, __ATOMIC_RELEASE, {scope});
             x += __scoped_atomic_exchange_n(p, x, __ATOMIC_ACQ_REL, {scope});
             __scoped_atomic_exchange_n(p, x, __ATOMIC_RELAXED, {scope});
             __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, {scope});"
        );
    }
    let body = format!(
        "void k(global int *p) {{ p += __builtin_amdgcn_workitem_id_x(); int x = *(volatile global int *)p; {steps}
         __builtin_nontemporal_store(__builtin_nontemporal_load(p + 1) + x, p); }}"
    );
    let [source, own] =
        ["gfx942", "gfx90a"].map(|gpu| compiled("clang-22", &format!("-mcpu={gpu}"), &body));
    let expected = ordering_of(&own);
    assert!(expected.contains(&"buffer_invl2".to_owned()) && expected.len() > 20, "{expected:?}");
    assert_eq!(ordering_of(&translated(&source, "gfx90a").unwrap()), expected);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_trap_aborts_by_the_messages_that_clang_sends() {
    let [source, own] = ["gfx1151", "gfx1100"]
        .map(|gpu| compiled("clang-22", &format!("-mcpu={gpu}"), "void k() { __builtin_trap(); }"));
    let moved = text_of(&translated(&source, "gfx1100").unwrap());
    for part in [
        "s_trap 2",
        "sendmsg(MSG_RTN_GET_DOORBELL)",
        ", 10;",
        "sendmsg(MSG_INTERRUPT)",
        "s_sethalt 5",
    ] {
        assert!(text_of(&own).contains(part) && moved.contains(part), "{part}: {moved}");
    }
}
