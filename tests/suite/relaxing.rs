//! Branches that no longer reach, against a source that spells out the longer form.

use crate::edited_source::*;
use crate::support::*;

/// The most words that a branch can skip.
const REACH: usize = 32767;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

/// A branch, and what must take its place.
#[derive(Clone, Copy)]
struct Relaxed {
    gpu: &'static str,
    branch: &'static str,
    /// What skips the jump, with the label `9` after it.
    guard: &'static str,
    direction: Direction,
    /// The first of the two registers for the address.
    address: u32,
    saved_scc: Option<u32>,
}

impl Relaxed {
    fn new(gpu: &'static str, direction: Direction) -> Self {
        Self { gpu, branch: "s_branch", guard: "", direction, address: 0, saved_scc: None }
    }

    /// The statements of both sources.
    fn to(self, label: &str) -> String {
        let mut text = format!("-{} {label}; +{}", self.branch, self.guard);
        for statement in self.jump(label) {
            text += &format!("; +{statement}");
        }
        text + "; 9:"
    }

    fn jump(self, label: &str) -> Vec<String> {
        let is_call = self.branch.starts_with("s_call");
        let low = format!("s{}", self.address);
        let high = format!("s{}", self.address + 1);
        let pair = format!("s[{}:{}]", self.address, self.address + 1);
        let wait = if self.gpu == "gfx1201" { "s_wait_alu depctr_sa_sdst(0)" } else { "" };
        let mut jump = Vec::new();
        if self.gpu == "gfx1010" {
            jump.push("s_waitcnt_depctr 0xffe3".into());
        }
        if let Some(saved) = self.saved_scc {
            jump.push(format!("s_cselect_b32 s{saved}, 1, 0"));
        }
        jump.extend([format!("s_getpc_b64 {pair}"), format!("8: {wait}")]);
        if self.gpu == "gfx1201" {
            jump.extend([format!("s_sext_i32_i16 {high}, {high}"), wait.into()]);
        }
        let sign = if self.direction == Direction::Forward { 0 } else { -1 };
        jump.push(format!("s_add_u32 {low}, {low}, {label}-8b"));
        jump.push(format!("s_addc_u32 {high}, {high}, {sign}"));
        if let Some(saved) = self.saved_scc {
            jump.push(format!("s_cmp_lg_u32 s{saved}, 0"));
        }
        jump.push(wait.into());
        if is_call {
            jump.push(format!("s_swappc_b64 {pair}, {pair}"));
        } else {
            jump.push(format!("s_setpc_b64 {pair}"));
        }
        jump
    }

    /// The branch just reaches, over one `site`, to the code `there`.
    fn case(self, there: &str) -> Case {
        let branch = self.to(".Lfar");
        let code = match self.direction {
            Direction::Forward => format!("{branch}; site; v_nops {}; .Lfar: {there}", REACH - 1),
            Direction::Backward => {
                let rest = REACH - 1 - words_in(there);
                format!("s_branch 7f; .Lfar: {there}; 7: site; v_nops {rest}; {branch}")
            }
        };
        Case::kernel(self.gpu, &code)
    }
}

/// Each statement of `code` takes one word.
fn words_in(code: &str) -> usize {
    code.split(';').count()
}

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Backward];
const READS_SCC: &str = "s_cselect_b32 s9, 1, 2";
const WRITES_SCC: &str = "s_cmp_eq_u32 s9, 0";

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_that_just_reaches_stays() {
    let forward = format!("s_branch .Lfar; site; v_nops {}; .Lfar:", REACH - 2);
    Case::kernel("gfx906", &forward).check_linked(GROW);
    let backward = format!("v_nop; .Lfar: site; v_nops {}; s_branch .Lfar", REACH - 2);
    Case::kernel("gfx906", &backward).check_linked(GROW);
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_kind_of_branch_relaxes() {
    for (branch, guard) in [
        ("s_branch", ""),
        ("s_cbranch_scc0", "s_cbranch_scc1 9f"),
        ("s_cbranch_scc1", "s_cbranch_scc0 9f"),
        ("s_cbranch_vccz", "s_cbranch_vccnz 9f"),
        ("s_cbranch_vccnz", "s_cbranch_vccz 9f"),
        ("s_cbranch_execz", "s_cbranch_execnz 9f"),
        ("s_cbranch_execnz", "s_cbranch_execz 9f"),
        ("s_cbranch_cdbgsys", "s_cbranch_cdbgsys 1; +s_branch 9f"),
        ("s_cbranch_cdbguser", "s_cbranch_cdbguser 1; +s_branch 9f"),
        ("s_cbranch_cdbgsys_or_user", "s_cbranch_cdbgsys_or_user 1; +s_branch 9f"),
        ("s_cbranch_cdbgsys_and_user", "s_cbranch_cdbgsys_and_user 1; +s_branch 9f"),
    ] {
        for direction in DIRECTIONS {
            let relaxed = Relaxed { branch, guard, ..Relaxed::new("gfx906", direction) };
            relaxed.case(WRITES_SCC).check_linked(GROW);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_generation_keeps_a_live_scc() {
    for gpu in ["gfx700", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        for direction in DIRECTIONS {
            Relaxed { saved_scc: Some(2), ..Relaxed::new(gpu, direction) }
                .case(READS_SCC)
                .check(GROW);
        }
    }
}

/// For a label llvm-mc always takes a 64-bit literal, which only a negative distance needs.
#[test]
#[ignore = "needs LLVM 22"]
fn gfx1250_jumps_in_one_step() {
    let jump = format!("-s_branch .Lfar; +s_add_pc_i64 {}", 4 * (REACH + 1));
    let code = format!("{jump}; site; v_nops {}; .Lfar: {READS_SCC}", REACH - 1);
    Case::kernel("gfx1250", &code).check(GROW);
    let code = format!(
        "v_nop; .Lfar: site; v_nops {}; -s_branch .Lfar; +s_add_pc_i64 .Lfar-1f; 1:",
        REACH - 1
    );
    Case::kernel("gfx1250", &code).check(GROW);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_call_relaxes_through_its_own_registers() {
    for gpu in ["gfx906", "gfx1201", "gfx1250"] {
        for direction in DIRECTIONS {
            let branch = "s_call_b64 s[30:31],";
            let call = Relaxed { branch, address: 30, ..Relaxed::new(gpu, direction) };
            call.case("s_cmp_eq_u32 s9, 0; s_setpc_b64 s[30:31]").check_linked(GROW);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_jump_takes_registers_that_are_dead_or_else_more() {
    let reads_twelve =
        "s_cmp_eq_u64 s[0:1], s[2:3]; s_cmp_eq_u64 s[4:5], s[6:7]; s_cmp_eq_u64 s[8:9], s[10:11]";
    let case =
        Relaxed { address: 12, ..Relaxed::new("gfx906", Direction::Forward) }.case(reads_twelve);
    case.check(GROW);
    let fields = ".amdhsa_reserve_flat_scratch 0";
    Case { sgprs: 12, edited_sgprs: 14, fields, ..case }.check(GROW);

    let mut reads_all = String::new();
    for register in 0..102 {
        reads_all += &format!("s_cmp_eq_u32 s{register}, 0;");
    }
    let case = Relaxed::new("gfx906", Direction::Forward).case(&reads_all);
    Case { sgprs: 102, ..case }.refuses(GROW, "no scalar registers are left");
}

/// The load would overwrite the address when it arrives.
#[test]
#[ignore = "needs LLVM 22"]
fn a_jump_leaves_alone_what_a_load_has_yet_to_write() {
    let branch = Relaxed { address: 2, ..Relaxed::new("gfx906", Direction::Forward) }.to(".Lfar");
    let rest = format!("{branch}; +s_sleep 1; v_nops {REACH}; .Lfar:");
    let case = Case::kernel("gfx906", &format!("s_load_dword s0, s[4:5], 0; {rest}"));
    case.check_linked("s_branch => $&; s_sleep 1");
    case.check_linked("s_load_dword; s_branch => $&; s_sleep 1");
}

/// Each branch has one word to spare, which the longer form of the next one takes.
#[test]
#[ignore = "needs LLVM 22"]
fn one_relaxation_leads_to_another_and_the_result_grows_again() {
    let relaxed = Relaxed {
        branch: "s_cbranch_vccz",
        guard: "s_cbranch_vccnz 9f",
        ..Relaxed::new("gfx906", Direction::Forward)
    };
    let [first, second, third] = [".Lfirst", ".Lsecond", ".Lthird"].map(|label| relaxed.to(label));
    let code = format!(
        "{first}; {second}; {third}; v_nops {}; .Lfirst: v_nop; .Lsecond: site; v_nop; .Lthird:",
        REACH - 3
    );
    let case = Case::kernel("gfx906", &code);
    case.check(GROW);

    let twice = Case::kernel("gfx906", &code.replace("site", "site; +s_sleep 1"));
    twice.check_with(|file| patched(&patched(file, &rules(GROW)), &rules(GROW)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_with_no_longer_form_is_refused() {
    let code = format!("s_subvector_loop_begin s0, .Lfar; site; v_nops {}; .Lfar:", REACH - 1);
    Case::kernel("gfx1030", &code).refuses(GROW, "has no longer form");
    let text = format!(
        "kernel k; s_call_b64 s[30:31], far; site; v_nops {}; s_endpgm; close k
        helper far; s_setpc_b64 s[30:31]; close far",
        REACH - 2
    );
    Case::new("gfx906", &text).refuses(GROW, "would no longer reach");
}

/// llvm-mc puts an `s_nop` after such a branch by itself.
#[test]
#[ignore = "needs LLVM 22"]
fn gfx10_1_gets_no_offset_of_0x3f() {
    let code = "s_cbranch_scc0 .Lon; site; v_nops 0x3d; .Lon:";
    Case::kernel("gfx1010", code).check(GROW);
    Case::kernel("gfx1030", code).check(GROW);
}
