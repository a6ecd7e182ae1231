//! Which registers are live, in small cases and against runs of random programs.

use amdpatch::{Function, Instruction, Live, Liveness, Op, Program, Register, Selection};
use proptest::prelude::*;

use crate::assembly::kernel_of;
use crate::graphs::lifted;
use crate::llvm::*;
use crate::support::*;

/// What is live at the `s_sleep` of some code, which the kernel ends after.
fn at_sleep(gpu: &str, code: &str) -> Live {
    let function = lifted(&kernel_of(gpu, &format!("{code}; s_endpgm")), "mix");
    let sleep = function.instructions().find(|one| one.op() == Some(Op::SSleep)).unwrap();
    Liveness::of(&function).before(sleep.address()).unwrap()
}

/// Without EXEC and MODE, which nearly every vector instruction reads.
fn names(registers: Vec<Register>) -> String {
    let mut names: Vec<String> = registers.iter().map(Register::to_string).collect();
    names.retain(|name| name != "exec" && name != "mode");
    names.dedup();
    names.join(" ")
}

#[track_caller]
fn expect_live(gpu: &str, code: &str, expected: &str) {
    assert_eq!(names(at_sleep(gpu, code).registers()), expected, "{code}");
}

fn register(name: &str) -> Register {
    let text = if name.starts_with('v') { "v_mov_b32" } else { "s_mov_b32" };
    let instruction =
        Instruction::parse(&format!("{text} {name}, 0"), "gfx906".parse().unwrap(), None);
    instruction.unwrap().operands().next().unwrap().register().unwrap()
}

#[test]
fn each_kind_of_register_is_live_from_its_write_to_its_last_read() {
    expect_live("v5", "s_sleep 1; s_mov_b32 s0, s1; s_add_u32 s2, s0, s3", "s1 s3");
    expect_live("v5", "s_sleep 1; v_mov_b32 v0, v1; v_add_u32 v2, v0, v3", "v1 v3");
    expect_live(
        "gfx90a",
        "s_sleep 1; v_accvgpr_write_b32 a0, v1; v_accvgpr_mov_b32 a0, a2",
        "v1 a2",
    );
    expect_live(
        "v5",
        "s_sleep 1; v_cndmask_b32 v0, 0, v1, vcc; s_cselect_b32 s0, m0, 1",
        "v1 vcc scc m0",
    );
    expect_live("v5", "s_sleep 1; s_cmp_eq_u32 0, 1; s_cselect_b32 s0, 0, 1", "");
    assert!(!at_sleep("v5", "s_sleep 1; v_mov_b32 v0, 0").is_free(register("exec_lo")));
    assert!(
        at_sleep("v5", "s_sleep 1; s_mov_b64 exec, -1; v_mov_b32 v0, 0")
            .is_free(register("exec_lo"))
    );
}

#[test]
fn a_write_in_part_or_under_a_condition_ends_no_life() {
    expect_live("v5", "s_sleep 1; s_cmov_b32 s0, 1; s_mov_b32 s1, s0", "s0 scc");
    expect_live("v5", "s_sleep 1; v_writelane_b32 v0, 1, 2; v_mov_b32 v1, v0", "v0");
    expect_live("gfx1201", "s_sleep 1; v_mov_b16 v0.l, 1; v_mov_b32 v1, v0", "v0.h");
    expect_live("gfx1201", "s_sleep 1; v_mov_b16 v0.l, 1; v_mov_b16 v0.h, 1; v_mov_b32 v1, v0", "");
}

#[test]
fn every_path_counts() {
    expect_live("v5", "s_sleep 1; s_cbranch_execz 1; s_mov_b32 s0, 1; s_mov_b32 s1, s0", "s0");
    expect_live("v5", "s_mov_b32 s1, s0; s_sleep 1; s_cbranch_execz 65533", "s0");
    let far = "s_sleep 1; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 12; s_setpc_b64 s[0:1]";
    expect_live("v5", &format!("{far}; s_mov_b32 s2, s3; s_mov_b32 s2, s4"), "s4");
}

#[test]
fn a_write_under_a_partial_exec_leaves_the_other_lanes() {
    let use_v0 = "s_or_b64 exec, exec, s[0:1]; v_mov_b32 v1, v0";
    let only_then = format!("s_sleep 1; s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v0, 1; {use_v0}");
    expect_live("v5", &only_then, "v0 vcc");

    let inside = format!("s_and_saveexec_b64 s[0:1], vcc; s_sleep 1; v_mov_b32 v0, 1; {use_v0}");
    let live = at_sleep("v5", &inside);
    assert!(live.is_free(register("v0")));
    assert_eq!(names(live.in_inactive_lanes()), "v0");
}

#[test]
fn writes_on_both_sides_of_a_divergent_branch_end_a_life() {
    let then = "s_sleep 1; s_and_saveexec_b64 s[0:1], vcc; s_xor_b64 s[0:1], exec, s[0:1]; \
        s_cbranch_execz 1; v_mov_b32 v0, 1";
    let end = "s_cbranch_execz 1; v_mov_b32 v0, 2; s_or_b64 exec, exec, s[0:1]; v_mov_b32 v1, v0";
    for start_of_else in [
        "s_andn2_saveexec_b64 s[0:1], s[0:1]",
        "s_or_saveexec_b64 s[0:1], s[0:1]; s_xor_b64 exec, exec, s[0:1]",
        "s_or_saveexec_b64 s[0:1], s[0:1]; v_mov_b32 v2, 0; s_xor_b64 exec, exec, s[0:1]",
    ] {
        expect_live("v5", &format!("{then}; {start_of_else}; {end}"), "vcc");
    }
}

#[test]
fn a_write_between_two_branches_on_one_condition_ends_a_life() {
    let branch = "s_and_saveexec_b64 s[0:1], vcc; s_or_b64 exec, exec, s[0:1]";
    expect_live(
        "v5",
        &format!("s_sleep 1; {branch}; v_mov_b32 v0, 1; {branch}; v_mov_b32 v1, v0"),
        "vcc",
    );
}

#[test]
fn lanes_that_are_off_can_be_read() {
    let written_in_some = "s_sleep 1; s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v0, 1";
    expect_live("v5", &format!("{written_in_some}; v_mov_b32 v1, v0"), "vcc");
    for reader in [
        "v_readlane_b32 s2, v0, 5",
        "v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
        "s_or_saveexec_b64 s[2:3], -1; v_mov_b32 v1, v0; s_mov_b64 exec, s[2:3]",
    ] {
        expect_live("v5", &format!("{written_in_some}; {reader}"), "v0 vcc");
    }
}

#[test]
fn an_indexed_operand_may_be_any_later_register() {
    for code in [
        "s_sleep 1; v_movrels_b32 v0, v2",
        "s_sleep 1; s_set_gpr_idx_on s0, gpr_idx(SRC0); v_mov_b32 v0, v2; s_set_gpr_idx_off",
    ] {
        let live = at_sleep(if code.contains("movrel") { "gfx1030" } else { "v5" }, code);
        assert!(live.is_free(register("v1")) && !live.is_free(register("v9")), "{code}");
    }
}

#[test]
fn a_register_with_a_load_in_flight_is_not_free() {
    let loads = "global_load_dword v0, v[2:3], off; global_load_dword v1, v[2:3], off";
    let scalar_loads = "s_load_dword s0, s[4:5], 0x0; s_load_dword s1, s[4:5], 0x4";
    for (code, expected) in [
        (format!("{loads}; s_sleep 1"), "v0 v1"),
        (format!("{loads}; s_waitcnt lgkmcnt(0); s_sleep 1"), "v0 v1"),
        (format!("{loads}; s_waitcnt vmcnt(1); s_sleep 1"), "v1"),
        (format!("{loads}; s_waitcnt vmcnt(0); s_sleep 1"), ""),
        (format!("{loads}; s_cbranch_scc0 1; s_waitcnt vmcnt(0); s_sleep 1"), "v0 v1"),
        // Scalar loads return in any order.
        (format!("{scalar_loads}; s_waitcnt lgkmcnt(1); s_sleep 1"), "s0 s1"),
        (format!("{scalar_loads}; s_waitcnt lgkmcnt(0); s_sleep 1"), ""),
    ] {
        let live = at_sleep("v5", &code);
        assert_eq!(names(live.in_flight()), expected, "{code}");
        assert_eq!(live.is_free(register("v1")), !expected.contains("v1"), "{code}");
    }
}

#[test]
fn everything_is_live_at_a_call_a_return_and_an_unknown_jump() {
    for code in ["s_swappc_b64 s[30:31], s[4:5]", "s_setpc_b64 s[4:5]", "s_branch 999"] {
        let live = at_sleep("v5", &format!("s_sleep 1; {code}"));
        assert!(["v0", "v200", "s0", "s99", "m0"].iter().all(|name| !live.is_free(register(name))));
    }
    let code = "s_waitcnt 0; v_mov_b32 v1, 0; s_setpc_b64 s[30:31]";
    let file = crate::assembly::with_code_in(&fixture("hsa/mix-gfx1030.co"), "twist", code);
    let helper = lifted(&file, "twist");
    let liveness = Liveness::of(&helper);
    let is_free = |place: usize, name| {
        let address = helper.instructions().nth(place).unwrap().address();
        liveness.before(address).unwrap().is_free(register(name))
    };
    assert!(is_free(1, "v1") && !is_free(1, "v2"));
    assert!(!is_free(0, "v1"), "the caller may have a load in flight");
}

/// An instruction of a random program, on two vector registers and three masks.
#[derive(Clone, Copy, Debug)]
enum Line {
    Write(usize),
    Read(usize),
    ReadLane(usize),
    Compare(usize),
    CompareExec,
    Logic(&'static str, [usize; 3]),
    SaveExec(&'static str, [usize; 2]),
    /// Forwards or backwards, by a number of instructions.
    Branch(&'static str, i16),
}

/// The last two can only be sources.
const MASKS: [&str; 6] = ["s0", "s1", "s2", "exec_lo", "0", "-1"];
const EXEC: usize = 3;
const LANES: usize = 3;

fn line() -> impl Strategy<Value = Line> {
    let logic = || prop::sample::select(&["and", "or", "xor"][..]);
    let condition = prop::sample::select(&["execz", "execnz", "scc0"][..]);
    prop_oneof![
        3 => (0..2_usize).prop_map(Line::Write),
        2 => (0..2_usize).prop_map(Line::Read),
        1 => Just(Line::ReadLane(1)),
        1 => (0..3_usize).prop_map(Line::Compare),
        1 => Just(Line::CompareExec),
        5 => (prop_oneof![logic(), Just("andn2")], 0..4_usize, 0..6_usize, 0..6_usize)
            .prop_map(|(name, to, left, right)| Line::Logic(name, [to, left, right])),
        3 => (logic(), 0..3_usize, 0..6_usize).prop_map(|(name, to, from)| Line::SaveExec(name, [to, from])),
        2 => (condition, -6..6_i16).prop_map(|(name, distance)| Line::Branch(name, distance)),
    ]
}

fn target(index: usize, distance: i16, length: usize) -> usize {
    index.saturating_add_signed(distance.into()).min(length)
}

fn source_of(program: &[Line]) -> String {
    let mut source = String::new();
    for (index, &line) in program.iter().enumerate() {
        let text = match line {
            Line::Write(register) => format!("v_mov_b32 v{register}, 0"),
            Line::Read(register) => format!("v_mov_b32 v9, v{register}"),
            Line::ReadLane(register) => format!("v_readlane_b32 s7, v{register}, 0"),
            Line::Compare(to) => format!("v_cmp_eq_u32_e64 s{to}, 0, v8"),
            Line::CompareExec => "v_cmpx_eq_u32 0, v8".into(),
            Line::Logic(name, [to, left, right]) => {
                format!("s_{name}_b32 {}, {}, {}", MASKS[to], MASKS[left], MASKS[right])
            }
            Line::SaveExec(name, [to, from]) => {
                format!("s_{name}_saveexec_b32 s{to}, {}", MASKS[from])
            }
            Line::Branch(name, distance) => {
                format!("s_cbranch_{name} .L{}", target(index, distance, program.len()))
            }
        };
        source += &format!(".L{index}: {text}\n");
    }
    source + &format!(".L{}:", program.len())
}

/// Runs a program as the manual describes its instructions, with random comparisons and SCC. Gives each
/// instruction that was run, with EXEC before it.
fn run(program: &[Line], mut random: u64) -> Vec<(usize, u32)> {
    let mut draw = || {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (random >> 40) as u32 % (1 << LANES)
    };
    let apply = |name, left: u32, right: u32| match name {
        "and" => left & right,
        "or" => left | right,
        "xor" => left ^ right,
        _ => left & !right,
    };
    let mut masks = [draw(), draw(), draw(), draw(), 0, (1 << LANES) - 1];
    let mut trace = Vec::new();
    let mut index = 0;
    while index < program.len() && trace.len() < 100 {
        let exec = masks[EXEC];
        trace.push((index, exec));
        let mut next = index + 1;
        match program[index] {
            Line::Compare(to) => masks[to] = draw() & exec,
            Line::CompareExec => masks[EXEC] &= draw(),
            Line::Logic(name, [to, left, right]) => {
                masks[to] = apply(name, masks[left], masks[right])
            }
            Line::SaveExec(name, [to, from]) => {
                masks[EXEC] = apply(name, masks[from], exec);
                masks[to] = exec;
            }
            Line::Branch(name, distance) => {
                let is_taken =
                    if name == "scc0" { draw() % 2 == 0 } else { (exec == 0) == (name == "execz") };
                if is_taken {
                    next = target(index, distance, program.len());
                }
            }
            _ => {}
        }
        index = next;
    }
    trace
}

/// Each lane of a register that a run reads before it writes it must have been reported live.
fn check_against_runs(program: &[Line], function: &Function) -> Result<(), TestCaseError> {
    let liveness = Liveness::of(function);
    let mut reported = Vec::new();
    for instruction in function.instructions() {
        let live = liveness.before(instruction.address()).unwrap();
        reported.push((live.registers(), live.in_inactive_lanes()));
    }
    let vectors = [register("v0"), register("v1")];
    for seed in 0..50 {
        let mut needed = [0; 2];
        for &(index, exec) in run(program, seed).iter().rev() {
            match program[index] {
                Line::Write(register) => needed[register] &= !exec,
                Line::Read(register) => needed[register] |= exec,
                Line::ReadLane(register) => needed[register] |= 1,
                _ => {}
            }
            let (active, inactive) = &reported[index];
            for (lanes, register) in needed.iter().zip(&vectors) {
                prop_assert!(
                    lanes & exec == 0 || active.contains(register),
                    "{register} at {index}"
                );
                prop_assert!(
                    lanes & !exec == 0 || inactive.contains(register),
                    "{register} at {index}"
                );
            }
        }
    }
    Ok(())
}

proptest! {
    // Shrinking a whole batch takes long, and the failure names its program.
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(8) })]

    #[test]
    #[ignore = "needs LLVM 22"]
    fn no_run_reads_a_lane_that_was_reported_dead(
        programs in prop::collection::vec(prop::collection::vec(line(), 4..24), 250),
    ) {
        // One file holds them all, since starting llvm-mc takes longer than the rest.
        let mut source = String::new();
        for (number, program) in programs.iter().enumerate() {
            let code = source_of(program).replace(".L", &format!(".L{number}_"));
            source += &format!(".type f{number},@function\nf{number}:\n{code}\ns_endpgm\n");
        }
        let file = object_from("amdgcn-amd-amdhsa", "gfx1030", &source);
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let functions: Vec<_> = object.select(&Selection::all()).unwrap().collect();
        prop_assert_eq!(functions.len(), programs.len());
        for (program, function) in programs.iter().zip(functions) {
            check_against_runs(program, &Function::lift(function).unwrap())
                .map_err(|error| TestCaseError::fail(format!("{error}\n{}", source_of(program))))?;
        }
    }
}
