//! What `s_clause` and `s_delay_alu` count, after code has grown.

use amdpatch::Program;

use crate::edited_source::*;
use crate::support::*;

fn load(register: u32) -> String {
    format!("global_load_dword v{register}, v[8:9], off")
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_clause_is_split_where_another_kind_comes_in() {
    let [a, b, c, d] = [0, 1, 2, 3].map(load);
    for gpu in ["gfx1030", "gfx1201"] {
        for (register, code) in [
            (0, format!("-s_clause 3; {a}; +s_sleep 1; +s_clause 2; {b}; {c}; {d}")),
            (1, format!("-s_clause 3; +s_clause 1; {a}; {b}; +s_sleep 1; +s_clause 1; {c}; {d}")),
            (2, format!("-s_clause 3; +s_clause 2; {a}; {b}; {c}; +s_sleep 1; {d}")),
            (3, format!("s_clause 3; {a}; {b}; {c}; {d}; +s_sleep 1")),
        ] {
            let code = format!("s_cbranch_scc0 .Lin; s_cbranch_vccz .Lout; .Lin:; {code}; .Lout:");
            let rule = format!("global_load_* v{register}, $address, off => $&; s_sleep 1");
            Case::kernel(gpu, &code).check_linked(&rule);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_clause_takes_in_more_of_its_kind() {
    let [a, b, c] = [0, 1, 2].map(load);
    Case::kernel("gfx1030", &format!("-s_clause 1; +s_clause 2; {a}; +{b}; {c}"))
        .check(&format!("{a} => $&; {b}"));
    let code = format!("-s_clause 1; +s_sleep 1; +s_clause 1; {a}; {b}");
    Case::kernel("gfx1030", &code).check(&format!("{a} => s_sleep 1; $&"));
}

/// What llc makes of these lines of MIR, in which a `+` marks those that are left out of the old side.
fn with_llcs_delays(lines: &[&str], side: Side) -> Vec<u8> {
    let mut mir = String::from("---\nname: k\nbody: |\n  bb.0:\n");
    for line in lines {
        if side == Side::Edited || !line.starts_with('+') {
            mir += &format!("    {}, implicit $exec\n", line.trim_start_matches('+'));
        }
    }
    mir += "    S_ENDPGM 0\n...\n";
    let sandbox = Sandbox::with(&[("k.mir", mir.as_bytes())]);
    let listing = sandbox.tool(
        "llc-22 -mtriple=amdgcn -mcpu=gfx1100 -start-before=amdgpu-insert-delay-alu k.mir -o -",
    );
    let mut code = String::new();
    for line in listing.lines() {
        if line.starts_with("\ts_delay_alu") || line.starts_with("\tv_") {
            code += &format!("{line}\n");
        }
    }
    Case::kernel("gfx1100", &code).linked(Side::Old)
}

/// A delay that waits for nothing has no effect, and llc leaves it out.
fn listed(file: &[u8]) -> Vec<String> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let mut lines: Vec<_> = kernel.instructions().unwrap().map(|one| one.to_string()).collect();
    lines.retain(|line| line != "s_delay_alu 0");
    lines
}

#[test]
#[ignore = "needs LLVM 22"]
fn delays_are_those_that_llc_gives_the_edited_code() {
    const SITE: &str = "$vgpr1 = V_MOV_B32_e32 7";
    const NEW: &str = "+$vgpr9 = V_MOV_B32_e32 0";
    const PRODUCER: &str = "$vgpr2 = V_NOT_B32_e32 $vgpr0";
    const ROOT: &str = "$vgpr2 = V_SQRT_F32_e32 $vgpr0, implicit $mode";
    const CONSUMER: &str = "$vgpr3 = V_NOT_B32_e32 $vgpr2";
    const SECOND: &str = "$vgpr4 = V_NOT_B32_e32 $vgpr3";
    for lines in [
        &[PRODUCER, SITE, NEW, CONSUMER][..],
        &[SITE, NEW, PRODUCER, CONSUMER],
        &[PRODUCER, SITE, NEW, SITE, NEW, CONSUMER],
        &[PRODUCER, CONSUMER, SITE, NEW, SECOND],
        &[PRODUCER, SITE, NEW, CONSUMER, SITE, NEW, SECOND],
        &[ROOT, SITE, NEW, CONSUMER],
    ] {
        let rule = rules("v_mov_b32 v1, 7 => $&; v_mov_b32 v9, 0");
        let ours = patched(&with_llcs_delays(lines, Side::Old), &rule);
        assert_eq!(listed(&ours), listed(&with_llcs_delays(lines, Side::Edited)), "{lines:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_delay_whose_second_consumer_is_out_of_reach_becomes_two() {
    let code = "v_not_b32 v2, v0
        -s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_4) | instid1(VALU_DEP_1)
        +s_delay_alu instid0(VALU_DEP_1)
        v_not_b32 v3, v2; site; s_sleep 2; s_sleep 2; v_not_b32 v4, v0
        +s_delay_alu instid0(VALU_DEP_1)
        v_not_b32 v5, v4";
    Case::kernel("gfx1100", code).check(GROW);
}
