//! `Instruction::effects` and `disasm --effects`. What each instruction does is as the pseudocode of
//! AMD's ISA manuals gives it.

use amdpatch::{Counter, Flow, Instruction, Register, WaveSize};
use serde_json::{Value, json};

use crate::assembly::*;
use crate::support::*;

fn names(registers: Vec<Register>) -> String {
    Vec::from_iter(registers.iter().map(Register::to_string)).join(" ")
}

/// The JSON of each instruction of a kernel that has these lines.
fn listed(gpu: &str, lines: &str) -> Vec<Value> {
    let sandbox = Sandbox::with(&[("k.co", &kernel_of(gpu, lines))]);
    let listing = sandbox.run("disasm k.co --kernel mix --effects --json").json();
    listing["kernels"][0]["instructions"].as_array().unwrap().clone()
}

#[test]
fn a_register_that_keeps_a_part_is_both_read_and_written() {
    for (gpu, wave, text, reads, writes) in [
        ("gfx900", None, "s_cmov_b32 s0, s4", "s0 s4 scc", "s0"),
        ("gfx900", None, "s_mov_b64 s[0:1], s[2:3]", "s2 s3", "s0 s1"),
        ("gfx900", None, "v_mov_b32 v0, v1", "v1 exec mode", "v0"),
        ("gfx1100", None, "v_mov_b16 v0.h, v1.l", "v0 v1 exec mode", "v0"),
        ("gfx900", None, "s_mov_b32 vcc_lo, s0", "s0 vcc", "vcc"),
        ("gfx900", None, "s_mov_b64 vcc, 0", "", "vcc"),
        ("gfx1030", Some(WaveSize::Wave32), "s_mov_b32 vcc_lo, s0", "s0", "vcc"),
        ("gfx1030", Some(WaveSize::Wave64), "s_mov_b32 exec_lo, s0", "s0 exec", "exec"),
        ("gfx1030", None, "s_add_u32 null, s0, null", "s0", "scc"),
        ("gfx803", None, "v_movreld_b32 v254, v1", "v1 v254 v255 exec m0 mode", "v254 v255"),
    ] {
        let effects =
            Instruction::parse(text, gpu.parse().unwrap(), wave).unwrap().effects().unwrap();
        assert_eq!(names(effects.reads()), reads, "{text}");
        assert_eq!(names(effects.writes()), writes, "{text}");
    }
}

#[test]
fn flow_counters_and_waits_are_public() {
    let gpu = "gfx900".parse().unwrap();
    let back = Instruction::parse("s_rfe_b64 s[0:1]", gpu, None).unwrap().effects().unwrap();
    assert_eq!(back.flow(), Flow::Return);
    assert!(!back.flow().falls_through());

    let load =
        Instruction::parse("flat_load_dword v0, v[0:1]", gpu, None).unwrap().effects().unwrap();
    assert_eq!(load.counters(), [Counter::Vm, Counter::Lgkm]);

    let wait = Instruction::parse("s_waitcnt vmcnt(2)", gpu, None).unwrap().effects().unwrap();
    let [only] = wait.waits() else { panic!("{wait:?}") };
    assert_eq!((only.counter, only.at_most), (Counter::Vm, 2));
}

#[test]
fn json_lists_single_registers() {
    let all = listed(
        "v5",
        "s_load_dwordx2 s[0:1], s[4:5], 0; s_waitcnt lgkmcnt(0); v_addc_co_u32 v0, vcc, v1, v2, vcc",
    );
    assert_eq!(all[0]["reads"], json!(["s4", "s5"]));
    assert_eq!(all[0]["writes"], json!(["s0", "s1"]));
    assert_eq!(all[0]["counters"], json!(["lgkmcnt"]));
    assert_eq!(all[0]["flow"], "next");
    assert_eq!(all[1]["reads"], json!([]));
    assert_eq!(all[1]["waits"], json!({"lgkmcnt": 0}));
    assert_eq!(all[2]["reads"], json!(["v1", "v2", "vcc", "exec"]));
    assert_eq!(all[2]["writes"], json!(["v0", "vcc"]));
    assert_eq!(all[3]["flow"], "end");
}

#[test]
fn a_register_outside_the_numbered_files_has_its_name_in_assembly() {
    let wave32 = listed("gfx1030", "s_mov_b32 vcc_hi, vcc_lo");
    assert_eq!(wave32[0]["reads"], json!(["vcc"]));
    assert_eq!(wave32[0]["writes"], json!(["vcc_hi"]));

    let special = listed("v5", "s_mov_b64 xnack_mask, flat_scratch");
    assert_eq!(special[0]["reads"], json!(["flat_scratch"]));
    assert_eq!(special[0]["writes"], json!(["xnack_mask_lo", "xnack_mask_hi"]));
}

#[test]
fn text_has_the_effects_in_a_comment() {
    let code =
        "s_load_dwordx2 s[0:1], s[4:5], 0; s_waitcnt lgkmcnt(0); s_nop 0; s_cbranch_scc1 65534";
    let sandbox = Sandbox::with(&[("k.co", &kernel_of("v5", code))]);
    let plain = sandbox.run("disasm k.co --kernel mix --effects --plain").ok();
    let expected = "\
s_load_dwordx2 s[0:1], s[4:5], 0x0  ; reads s[4:5]; writes s[0:1]; counts lgkmcnt
s_waitcnt lgkmcnt(0)  ; waits lgkmcnt(0)
s_nop 0
s_cbranch_scc1 65534  ; reads scc; branch
s_endpgm  ; end
";
    assert!(plain.starts_with(expected), "{plain}");

    let listing = sandbox.run("disasm k.co --kernel mix --effects").ok();
    let branch = listing.lines().find(|line| line.contains("s_cbranch_scc1")).unwrap();
    assert!(
        branch.contains("s_cbranch_scc1 .L") && branch.ends_with("  ; reads scc; branch"),
        "{branch}"
    );
}

#[test]
fn only_the_flag_adds_effects_and_only_to_gcn() {
    let terascale = wrapped(amdpatch_testkit::catalyst::CYPRESS, placeholder_code());
    assert!(instructions(&terascale).iter().all(|instruction| instruction.effects().is_none()));

    let sandbox = Sandbox::with(&[("k.bin", &terascale), ("k.co", &fixture("hsa/mix-v5.co"))]);
    assert_eq!(sandbox.run("disasm k.bin --effects").ok(), sandbox.run("disasm k.bin").ok());
    assert_eq!(
        sandbox.run("disasm k.bin --effects --json").ok(),
        sandbox.run("disasm k.bin --json").ok()
    );
    assert!(!sandbox.run("disasm k.co --json").ok().contains("\"reads\""));
}
