//! Temporaries, and the registers that a replacement must leave alone.

use amdpatch::{ErrorKind, Plan, Program, Rules, Selection};

use crate::assembly::*;
use crate::llvm::*;
use crate::support::*;

fn in_mix(rule: &str) -> Rules {
    rules(rule).select(Selection::all().kernel("mix"))
}

/// What takes the place of the first site.
fn replacement(file: &[u8], rules: &Rules) -> String {
    let plan = Plan::new(&Program::parse(file).unwrap(), rules).unwrap();
    let site = plan.report().sites().next().unwrap();
    Vec::from_iter(site.after().iter().map(ToString::to_string)).join("; ")
}

#[track_caller]
fn refuses(file: &[u8], rules: &Rules, reason: &str) {
    let error = refused(file, rules);
    assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(reason), "{error}");
}

fn vgprs_of_each(file: &[u8]) -> Vec<u32> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    object.kernels().unwrap().map(|kernel| kernel.resources().unwrap().vgprs.unwrap()).collect()
}

const MARK: &str = "s_sleep 1 => v_mov_b32 %v0, 7";
const STORE_V0: &str = "global_store_dword v[2:3], v0, off";

#[test]
fn a_temporary_that_is_wider_than_any_file_is_refused() {
    let file = kernel_of("v5", "s_mov_b64 s[0:1], 0");
    for wide in ["%s[0:40000]", "%v[0:40000]"] {
        let rule = format!("s_mov_b64 $d, _ => s_mov_b64 $d, {wide}");
        refuses(&file, &in_mix(&rule), "no registers for the temporaries");
    }
}

#[test]
fn a_vector_temporary_is_dead_in_every_lane_and_has_no_load_in_flight() {
    let store_v1 = "global_store_dword v[2:3], v1, off";
    let load = "global_load_dword v0, v[2:3], off";
    for (code, expected) in [
        (format!("s_sleep 1; {store_v1}"), "v0"),
        (format!("s_sleep 1; {STORE_V0}"), "v1"),
        (format!("{load}; s_sleep 1"), "v1"),
        (format!("{load}; s_waitcnt vmcnt(0); s_sleep 1"), "v0"),
        (format!("{STORE_V0}; s_sleep 1; s_cbranch_scc0 65532"), "v1"),
        ("s_sleep 1; v_mov_b32 v0, 1; v_readlane_b32 s0, v0, 5".into(), "v1"),
        (
            format!(
                "s_and_saveexec_b64 s[0:1], vcc; s_sleep 1; v_mov_b32 v0, 1; s_mov_b64 exec, s[0:1]; {STORE_V0}"
            ),
            "v1",
        ),
    ] {
        let file = kernel_of("v5", &code);
        assert_eq!(
            replacement(&file, &in_mix(MARK)),
            format!("v_mov_b32_e32 {expected}, 7"),
            "{code}"
        );
        assert_eq!(
            resources_of(&patched(&file, &in_mix(MARK).keep_size(true))),
            resources_of(&file)
        );
    }
}

#[test]
fn temporaries_are_apart_from_each_other_and_from_what_the_rule_names() {
    let file = kernel_of("v5", "v_not_b32 v0, 1; s_mov_b32 s9, s0");
    let rule = "v_not_b32 $d, _ => v_mov_b32 %v1, 1; v_mov_b32 v2, 2; v_add_f32 %v0, -|%v1|, 1.0; v_not_b32 $d, %v0; \
        s_mov_b64 %s[0:1], 0; s_mov_b32 %s2, %s1";
    assert_eq!(
        replacement(&file, &in_mix(rule)),
        "v_mov_b32_e32 v3, 1; v_mov_b32_e32 v2, 2; v_add_f32_e64 v1, -|v3|, 1.0; v_not_b32_e32 v0, v1; \
         s_mov_b64 s[2:3], 0; s_mov_b32 s1, s3"
    );
}

#[test]
fn a_pair_of_vector_registers_is_even_where_the_gpu_needs_that() {
    let rule = in_mix("s_sleep 1 => v_cvt_f64_i32 %v[0:1], 1");
    let code = "s_sleep 1; v_not_b32 v0, v0";
    assert_eq!(replacement(&kernel_of("v5", code), &rule), "v_cvt_f64_i32_e32 v[1:2], 1");
    assert_eq!(replacement(&kernel_of("gfx90a", code), &rule), "v_cvt_f64_i32_e32 v[2:3], 1");
}

#[test]
fn a_temporary_is_none_that_another_site_comes_to_need() {
    let file = kernel_of("v5", &format!("s_sleep 1; v_not_b32 v0, v3; {STORE_V0}"));
    assert_eq!(replacement(&file, &in_mix(MARK)), "v_mov_b32_e32 v0, 7");
    for other in ["v_not_b32 $d, $a => v_xor_b32 $d, $d, $a", "v_not_b32 => s_nop 0"] {
        let both = Rules::from_iter([MARK, other].map(|rule| rule.parse().unwrap()));
        assert_eq!(
            replacement(&file, &both.select(Selection::all().kernel("mix"))),
            "v_mov_b32_e32 v1, 7"
        );
    }
}

#[test]
fn a_temporary_ends_with_its_replacement() {
    let file = kernel_of("v5", "s_sleep 1; s_swappc_b64 s[30:31], s[4:5]");
    let load = "s_sleep 1 => global_load_dword %v0, v[2:3], off";
    refuses(&file, &in_mix(load), "end it with a wait");
    patched(&file, &in_mix(&format!("{load}; s_waitcnt vmcnt(0)")));
    let around = "s_swappc_b64 => v_mov_b32 %v0, v1; $&; v_mov_b32 v1, %v0";
    refuses(&file, &in_mix(around), "across a call");
}

#[test]
fn a_live_condition_code_is_overwritten_only_where_the_rule_says_so() {
    let scc_reader = "s_cselect_b32 s0, 1, 2";
    let exec_reader = "v_not_b32 v0, v0";
    let m0_reader = "s_movrels_b32 s0, s1";
    for (new, reader, register) in [
        ("s_cmp_eq_u32 s1, 0", scc_reader, "scc"),
        ("s_not_b32 %s0, 1", scc_reader, "scc"),
        ("s_set_gpr_idx_idx s2", m0_reader, "m0"),
    ] {
        let rule = in_mix(&format!("s_sleep 1 => $&; {new}"));
        refuses(&kernel_of("v5", &format!("s_sleep 1; {reader}")), &rule, register);
        patched(&kernel_of("v5", "s_sleep 1"), &rule);
    }

    let file = kernel_of("v5", &format!("s_sleep 1; {exec_reader}; {m0_reader}; s_cbranch_vccz 0"));
    refuses(&file, &in_mix("s_sleep 1 => $&; v_cmpx_eq_u32 vcc, 0, v1"), "overwrite exec");
    for named in [
        "s_mov_b32 m0, 1",
        "v_cmp_eq_u32 vcc, 0, v1",
        "s_and_saveexec_b64 %s[0:1], vcc; s_mov_b64 exec, %s[0:1]",
    ] {
        patched(&file, &in_mix(&format!("s_sleep 1 => $&; {named}")));
    }
}

#[test]
fn scc_is_live_into_the_match_and_along_its_branch() {
    let insert = |pattern: &str| in_mix(&format!("{pattern} => s_cmp_eq_u32 s1, 0; $&"));
    for reader in ["s_addc_u32 s0, s0, 1", "s_cbranch_scc0 0"] {
        refuses(&kernel_of("v5", reader), &insert(reader), "overwrite scc");
    }
    let branch = |then: &str| kernel_of("v5", &format!("s_cbranch_vccz 1; s_endpgm; {then}"));
    refuses(&branch("s_cselect_b32 s0, 1, 2"), &insert("s_cbranch_vccz"), "overwrite scc");
    patched(&branch("s_not_b32 s0, 1; s_cselect_b32 s0, 1, 2"), &insert("s_cbranch_vccz"));
    // The match overwrites it anyway.
    patched(&kernel_of("v5", "s_not_b32 s0, 1; s_cbranch_scc0 0"), &insert("s_not_b32"));
}

#[test]
fn scc_can_be_saved_and_restored() {
    let file = kernel_of("v5", "s_sleep 1; s_cbranch_scc0 0");
    let rule = |middle: &str| {
        in_mix(&format!("s_sleep 1 => s_cselect_b32 %s0, 1, 0; {middle}; s_cmp_lg_u32 %s0, 0; $&"))
    };
    patched(&file, &rule("s_add_u32 %s1, s4, 1"));
    refuses(&file, &rule("s_add_u32 %s0, s4, 1"), "overwrite scc");
}

/// A kernel in which the first `vgprs` and `sgprs` registers are live at `s_sleep 1`, and `line` takes
/// the place of that. The descriptor has what `fields` adds.
fn crowded(gpu: &str, vgprs: u32, sgprs: u32, line: &str, fields: &str) -> Vec<u8> {
    let mut code = format!("{line}\n");
    for register in 0..vgprs {
        code += &format!("v_not_b32 v{register}, v{register}\n");
    }
    for register in 0..sgprs {
        code += &format!("s_brev_b32 s{register}, s{register}\n");
    }
    linked(&assembled(gpu, &code, fields), "")
}

fn counts(vgprs: u32, sgprs: u32) -> String {
    format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n")
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_raised_descriptor_is_the_one_that_llvm_makes() {
    for gpu in
        ["gfx700", "gfx803", "gfx900:xnack-", "gfx908", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
    {
        let before = crowded(gpu, 16, 0, "s_sleep 1", &counts(16, 8));
        let after = crowded(gpu, 16, 0, "v_mov_b32 v16, 7", &counts(17, 8));
        assert!(patched(&before, &rules(MARK)) == after, "{gpu}");
        refuses(&before, &rules(MARK).keep_size(true), "the size is to be kept");
    }
    let plain = ".amdhsa_reserve_vcc 0\n.amdhsa_reserve_flat_scratch 0\n";
    let before = crowded("gfx900:xnack-", 0, 16, "s_sleep 1", &(counts(4, 16) + plain));
    let after = crowded("gfx900:xnack-", 0, 16, "s_mov_b32 s16, 7", &(counts(4, 17) + plain));
    assert!(patched(&before, &rules("s_sleep 1 => s_mov_b32 %s0, 7")) == after);
}

#[test]
#[ignore = "needs LLVM 22"]
fn accumulation_registers_move_up_to_make_room() {
    let object = |first: &str, offset: u32, agprs: u32| {
        let line = if agprs > 0 {
            format!("{first}\nv_accvgpr_write_b32 a{}, 0", agprs - 1)
        } else {
            first.into()
        };
        let fields = counts(offset + agprs, 8) + &format!(".amdhsa_accum_offset {offset}");
        crowded("gfx90a", 12, 0, &line, &fields)
    };
    for agprs in [0, 4, 12] {
        let after = object("v_mov_b32 v12, 7", 16, agprs);
        assert!(patched(&object("s_sleep 1", 12, agprs), &rules(MARK)) == after, "{agprs}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_limit_on_registers_is_named() {
    let full = crowded("gfx900", 256, 102, "s_sleep 1", &counts(256, 102));
    refuses(&full, &rules(MARK), "no vector registers are left");
    refuses(&full, &rules("s_sleep 1 => s_mov_b32 %s0, 7"), "no scalar registers are left");
    // With 64 registers a SIMD holds four waves, and so a compute unit a work-group of 1,024.
    let largest = crowded("gfx900", 64, 0, "s_sleep 1", &counts(64, 8));
    refuses(&largest, &rules(MARK), "a work-group of 1024 of kernel `k` would no longer fit");
}

/// An OpenCL kernel in which `vgprs` registers are live at `s_sleep 1`.
fn with_live_vectors(gpu: &str, vgprs: u32, work_group: u32) -> Vec<u8> {
    let reads: String =
        (0..vgprs).map(|number| format!("v_not_b32 v{number}, v{number}\\n")).collect();
    let last = vgprs - 1;
    let body = format!(
        r#"__attribute__((reqd_work_group_size({work_group}, 1, 1))) __attribute__((always_inline)) void k() {{ __asm volatile("s_sleep 1\n{reads}" ::: "v{last}"); }}"#
    );
    compiled("clang-22", &format!("-mcpu={gpu}"), &body)
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_loss_of_occupancy_is_reported() {
    // LLVM gives 24 registers an occupancy of 10 on gfx900, 25 one of 9, 64 one of 4 and 65 one of 3.
    for (vgprs, before, after) in [(20, 10, 10), (24, 10, 9), (64, 4, 3)] {
        let sandbox = Sandbox::with(&[("in", &with_live_vectors("gfx900", vgprs, 256))]);
        let ran = sandbox.run(&format!("patch in -e '{MARK}' --kernel k -o out --json"));
        assert_eq!(ran.stderr.contains("lower the occupancy of kernel `k`"), after < before);
        let growth = &ran.json()["growth"][0];
        assert_eq!([&growth["occupancy_before"], &growth["occupancy_after"]], [before, after]);
        let notes = sandbox.tool("llvm-readelf-22 --notes out");
        assert!(notes.contains(&format!(".vgpr_count:     {}\n", vgprs + 1)), "{notes}");
    }
}

/// Three kernels of 8, 12 and 40 registers, of which the first two reach `leaf`, one by way of `middle`.
/// `last_call` is in the third.
fn with_helpers(last_call: &str) -> Vec<u8> {
    let call = |callee: &str| {
        format!(
            "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {callee}@rel32@lo+4\ns_addc_u32 s5, s5, {callee}@rel32@hi+12\ns_swappc_b64 s[30:31], s[4:5]"
        )
    };
    let mut source = format!(
        ".type leaf,@function\nleaf:\ns_sleep 1\ns_setpc_b64 s[30:31]\n.type middle,@function\nmiddle:\n\
         s_mov_b64 s[34:35], s[30:31]\n{}\ns_setpc_b64 s[34:35]\n",
        call("leaf")
    );
    for (name, vgprs, code) in
        [("a", 8, call("leaf")), ("b", 12, call("middle")), ("c", 40, last_call.into())]
    {
        source += &format!(
            ".text\n.p2align 8\n.type {name},@function\n{name}:\n{code}\nv_not_b32 v0, v{}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n{}.end_amdhsa_kernel\n",
            vgprs - 1,
            counts(vgprs, 36)
        );
    }
    object_from("amdgcn-amd-amdhsa", "gfx900", &source)
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_helpers_temporary_is_free_in_every_kernel_that_reaches_it() {
    for (last_call, temporary, vgprs) in
        [("", "v12", [16, 16, 40]), ("s_swappc_b64 s[30:31], s[0:1]", "v40", [44; 3])]
    {
        let object = with_helpers(last_call);
        for file in [linked(&object, ""), object] {
            assert_eq!(replacement(&file, &rules(MARK)), format!("v_mov_b32_e32 {temporary}, 7"));
            assert_eq!(vgprs_of_each(&patched(&file, &rules(MARK))), vgprs);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_helper_for_other_objects_gets_no_register_unnoticed() {
    let helper = ".globl leaf\n.type leaf,@function\nleaf:\ns_sleep 1\ns_setpc_b64 s[30:31]";
    refuses(
        &object_from("amdgcn-amd-amdhsa", "gfx900", helper),
        &rules(MARK),
        "link the object first",
    );
    let beside_kernel = assembled("gfx900", &format!("s_endpgm\n{helper}"), "");
    let plan = Plan::new(&Program::parse(&beside_kernel).unwrap(), &rules(MARK)).unwrap();
    let warning = plan.report().sites().next().unwrap().warning().unwrap();
    assert!(warning.contains("a kernel of another object"), "{warning}");
}
