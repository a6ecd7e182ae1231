//! What the emulator refuses to let pass. Each fault is paired with the nearest code that runs.

use amdpatch::emulate::{Argument, Fault, FaultKind, Launch, RunError};
use amdpatch::{Program, ReadOptions};

use crate::linting::kernel_for;
use crate::llvm::assembled;
use crate::support::*;

/// Puts the address of the buffer in `s[0:1]`, and each lane's offset in `v1`.
pub const START: &str =
    "s_load_dwordx2 s[0:1], s[4:5], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)";
const LOAD: &str = "global_load_dword v2, v1, s[0:1]";
const STORE: &str = "global_store_dword v1, v2, s[0:1]";

/// Runs the first kernel on a buffer whose words count up from 0, and gives its words afterwards.
pub fn launch(file: &[u8], grid: u32, group: u32) -> Result<Vec<u32>, Fault> {
    let mut options = ReadOptions::default();
    options.limits.group_instructions = 200_000;
    let object = Program::parse_with(file, &options).unwrap().objects().next().unwrap().unwrap();
    let before = Vec::from_iter((0..grid.max(64)).map(u32::to_le_bytes));
    let mut words = before.clone();
    let launch =
        Launch::new(object.kernels().unwrap().next().unwrap(), [grid, 1, 1], [group, 1, 1]);
    match launch.run(&mut [Argument::Buffer(words.as_flattened_mut())]) {
        Ok(_) => Ok(words.into_iter().map(u32::from_le_bytes).collect()),
        Err(RunError::Fault(fault)) => {
            assert_eq!(words, before, "a fault changed the buffer");
            Err(fault)
        }
        Err(other) => panic!("{other}"),
    }
}

fn run(gpu: &str, code: &str) -> Result<Vec<u32>, Fault> {
    launch(&kernel_for(gpu, &format!("{START}; {code}")), 64, 64)
}

#[track_caller]
fn assert_fault(outcome: Result<Vec<u32>, Fault>, kind: FaultKind, message: &str) {
    let fault = outcome.unwrap_err();
    assert_eq!(fault.kind(), kind, "{fault}");
    assert!(fault.to_string().contains(message), "{fault}");
}

/// The wait stands in `code` between braces. The code runs with it, and faults without it.
#[track_caller]
fn needs_wait(gpu: &str, code: &str) {
    let (before, rest) = code.split_once('{').unwrap();
    let (wait, after) = rest.split_once("} ").unwrap();
    run(gpu, &format!("{before}{wait}; {after}")).unwrap();
    assert_fault(run(gpu, &format!("{before}{after}")), FaultKind::MissingWait, "before a wait");
}

#[test]
fn a_fault_names_the_wave_the_address_and_the_instruction() {
    let file = kernel_for("gfx1030", &format!("{START}; {STORE} offset:4"));
    let fault = launch(&file, 64, 64).unwrap_err();
    let store = instructions(&file)[3];
    assert_eq!((fault.wave().index, fault.instruction()), (1, store));
    let expected = format!(
        "wave 1 of work-group (0, 0, 0), at {:#x}, `{store}`: it writes 4 bytes at 0x6ffffffff100, which is \
         outside every buffer: that is at offset 256 of argument 1, which has 256 bytes",
        store.address()
    );
    assert_eq!(fault.to_string(), expected);
}

#[test]
fn a_value_is_not_used_before_its_wait() {
    for gpu in ["gfx906", "gfx90a", "gfx1030"] {
        needs_wait(gpu, &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} {STORE}"));
        needs_wait(gpu, &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} v_mov_b32 v2, 0"));
        needs_wait(
            gpu,
            "ds_read_b32 v2, v1; s_waitcnt vmcnt(0); {s_waitcnt lgkmcnt(0)} v_not_b32 v2, v2",
        );
        let two = format!("{LOAD}; global_load_dword v3, v1, s[0:1]");
        needs_wait(gpu, &format!("{two}; s_waitcnt vmcnt(2); {{s_waitcnt vmcnt(1)}} {STORE}"));
        // Scalar loads finish in any order.
        let two = "s_load_dword s2, s[0:1], 0; s_load_dword s3, s[0:1], 4; s_waitcnt lgkmcnt(1)";
        needs_wait(gpu, &format!("{two}; {{s_waitcnt lgkmcnt(0)}} v_mov_b32 v2, s2"));
        // Loads of one kind write their registers in order.
        run(gpu, &format!("{LOAD}; {LOAD}")).unwrap();
        needs_wait(gpu, &format!("{LOAD}; {{s_waitcnt vmcnt(0)}} ds_read_b32 v2, v1"));
    }
    // From gfx10 on, a store does not count with the loads.
    let after_store =
        format!("{LOAD}; global_store_dword v1, v0, s[0:1]; s_waitcnt vmcnt(1); {STORE}");
    run("gfx906", &after_store).unwrap();
    assert_fault(
        run("gfx1030", &after_store),
        FaultKind::MissingWait,
        "v2 is used before a wait for vmcnt",
    );
}

#[test]
fn a_load_holds_only_its_own_lanes() {
    let code =
        |others| format!("s_mov_b64 exec, 3; {LOAD}; s_mov_b64 exec, {others}; v_mov_b32 v2, 0");
    run("gfx906", &code(4)).unwrap();
    assert_fault(run("gfx906", &code(6)), FaultKind::MissingWait, "v2");
}

#[test]
fn what_is_loaded_into_lds_is_not_read_before_its_wait() {
    let code = |wait| {
        let read = format!("ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0); v_not_b32 v2, v2; {STORE}");
        format!("s_mov_b32 m0, 0; global_load_lds_dword v1, s[0:1]; {wait}; {read}")
    };
    assert_eq!(run("gfx942", &code("s_waitcnt vmcnt(0)")).unwrap()[5], !5);
    assert_fault(run("gfx942", &code("s_nop 0")), FaultKind::MissingWait, "of LDS before the load");
}

#[test]
fn an_instruction_must_be_on_this_very_gpu_and_be_modelled() {
    let file = kernel_for("gfx1030", "v_dot4c_i32_i8 v2, v0, v0");
    launch(&file, 64, 64).unwrap();
    const GFX1010: u8 = 0x33;
    let relabelled = with_bytes_at(&file, 48, &[GFX1010]);
    assert_fault(launch(&relabelled, 64, 64), FaultKind::InvalidInstruction, "gfx1010 has no such");
    for code in
        ["image_load v0, v0, s[0:7] dmask:0x1", "ds_read_b32 v2, v1 gds", "s_rfe_b64 s[0:1]"]
    {
        assert_fault(run("gfx906", code), FaultKind::NotModelled, "does not model");
    }
    let set_exception =
        |value| run("gfx906", &format!("s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), {value}"));
    set_exception(0).unwrap();
    assert_fault(set_exception(1), FaultKind::NotModelled, "does not model");
}

#[test]
fn registers_end_where_the_descriptor_says() {
    run("gfx906", "v_mov_b32 v3, s39").unwrap();
    assert_fault(
        run("gfx906", "v_mov_b32 v4, 0"),
        FaultKind::Register,
        "v4 is outside the 4 registers",
    );
    assert_fault(
        run("gfx906", "s_mov_b32 s40, 0"),
        FaultKind::Register,
        "s40 is outside the 40 registers",
    );
    assert_fault(run("gfx90a", "v_accvgpr_write_b32 a8, 0"), FaultKind::Register, "a8");
    run("gfx1030", "s_mov_b32 m0, 5; v_movreld_b32 v2, v0").unwrap();
    assert_fault(
        run("gfx1030", "s_mov_b32 m0, 6; v_movreld_b32 v2, v0"),
        FaultKind::Register,
        "v8",
    );
    let indexed = |index| {
        format!(
            "s_set_gpr_idx_on {index}, gpr_idx(DST); v_mov_b32 v2, v0; s_set_gpr_idx_off; {STORE}"
        )
    };
    assert_eq!(run("gfx906", &indexed(0)).unwrap()[9], 9);
    assert_ne!(run("gfx906", &indexed(1)).unwrap()[9], 9);
    assert_fault(run("gfx906", &indexed(2)), FaultKind::Register, "v4");
}

#[test]
fn every_access_is_within_its_memory() {
    let cases = [
        (format!("{LOAD} offset:-1"), "at offset -1 of argument 1"),
        ("global_store_dword v1, v0, s[4:5]".into(), "in the arguments, which is read-only"),
        ("s_getpc_b64 s[0:1]; global_store_dword v1, v0, s[0:1]".into(), "which is read-only"),
        ("s_load_dword s2, s[0:1], 256".into(), "outside every buffer"),
        ("ds_write_b32 v1, v0 offset:1".into(), "of LDS, and the work-group has 256 bytes"),
        ("v_mov_b32 v1, -4; ds_read_b32 v2, v1".into(), "of LDS"),
        ("s_mov_b64 exec, 1; global_atomic_add v1, v0, s[0:1] offset:2".into(), "not aligned"),
        ("s_setpc_b64 s[0:1]".into(), "outside the code"),
    ];
    for (code, message) in cases {
        assert_fault(run("gfx906", &code), FaultKind::Memory, message);
    }
    assert_fault(
        launch(&kernel_for("gfx1100", "scratch_store_b32 off, v0, off"), 64, 64),
        FaultKind::Memory,
        "0 bytes of scratch",
    );
    // Tensile drops stores and clears registers this way.
    let clearing = format!(
        "v_mov_b32 v2, 0xf00000; ds_write_b32 v2, v2; ds_read_b32 v2, v2; s_waitcnt lgkmcnt(0); {STORE}"
    );
    assert_eq!(run("gfx906", &clearing).unwrap(), [0; 64]);
}

/// llvm-mc refuses each of these for the GPU that it is relabelled as.
#[test]
fn operands_that_a_gpu_does_not_allow_are_a_fault() {
    const E_FLAGS: usize = 48;
    let cases = [
        ("gfx906", "v_lshlrev_b64 v[1:2], 1, v[0:1]", 0x3f, "gfx90a does not allow it"),
        ("gfx1151", "v_add_f32_e64_dpp v0, v1, s2 row_shl:1", 0x41, "gfx1100 does not allow it"),
        ("gfx1030", "s_getreg_b32 s4, hwreg(HW_REG_SHADER_CYCLES)", 0x33, "does not model"),
    ];
    for (gpu, code, other, message) in cases {
        let file = kernel_for(gpu, code);
        launch(&file, 64, 64).unwrap();
        let fault = launch(&with_bytes_at(&file, E_FLAGS, &[other]), 64, 64).unwrap_err();
        assert!(fault.to_string().contains(message), "{fault}");
    }
    run("gfx1030", "v_add_f32_e64 v0, s4, s5").unwrap();
    assert_fault(
        run("gfx906", "v_add_f32_e64 v0, s4, s5"),
        FaultKind::InvalidInstruction,
        "constant bus",
    );
}

#[test]
fn vector_registers_are_gone_once_they_are_given_back() {
    let release = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    let run = |code: String| launch(&kernel_for("gfx1100", &code), 64, 64);
    run(format!("v_mov_b32 v1, 0; {release}")).unwrap();
    assert_fault(run(format!("{release}; v_mov_b32 v1, 0")), FaultKind::Register, "given back");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_symbol_of_another_object_is_a_fault_once_it_is_used() {
    let address = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, absent@rel32@lo+4\ns_addc_u32 s1, s1, absent@rel32@hi+12";
    let with = |code: &str| launch(&assembled("gfx906", &format!("{address}\n{code}"), ""), 64, 64);
    with("").unwrap();
    for code in ["s_setpc_b64 s[0:1]", "s_load_dword s2, s[0:1], 8"] {
        assert_fault(with(code), FaultKind::Memory, "does not define");
    }
}

#[test]
fn a_trap_is_a_fault() {
    for code in ["s_trap 2", "s_sethalt 1", "s_sendmsg sendmsg(MSG_INTERRUPT)"] {
        assert_fault(run("gfx1030", &format!("{STORE}; {code}")), FaultKind::Trap, "");
    }
}

#[test]
fn a_kernel_that_cannot_end_is_stopped() {
    // Each wave waits until word 0 of LDS is 7. The second sets it, if its first lane is the one named.
    let spin = |lane| {
        let set = format!(
            "v_mov_b32 v1, 0; v_cmpx_eq_u32 {lane}, v0; v_mov_b32 v2, 7; ds_write_b32 v1, v2"
        );
        let wait = "ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0); v_cmp_ne_u32 vcc_lo, 7, v2; s_cbranch_vccnz -5";
        run("gfx1030", &format!("{set}; s_mov_b32 exec_lo, -1; {wait}"))
    };
    spin(32).unwrap();
    assert_fault(spin(64), FaultKind::Deadlock, "deadlock");
    assert_fault(run("gfx1030", "s_barrier; s_branch -2"), FaultKind::Deadlock, "deadlock");
    assert_fault(
        run("gfx906", "s_add_u32 s2, s2, 1; s_branch -2"),
        FaultKind::Limit,
        "200000 instructions",
    );

    let on_gfx12 = |code| launch(&kernel_for("gfx1201", code), 64, 64);
    on_gfx12("s_barrier_signal -1; s_barrier_wait -1").unwrap();
    assert_fault(on_gfx12("s_barrier_wait -1"), FaultKind::Deadlock, "barrier");
}

#[test]
fn a_wave_that_has_ended_holds_up_no_barrier() {
    let code = format!(
        "v_cmp_eq_u32 vcc_lo, 0, v0; s_cbranch_vccz 5; s_barrier; v_mov_b32 v2, 99; {STORE}"
    );
    assert_eq!(run("gfx1030", &code).unwrap()[31..33], [99, 32]);
}

#[test]
fn registers_and_lds_start_with_junk() {
    for source in
        ["v_mov_b32 v2, v3", "v_mov_b32 v2, s20", "ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)"]
    {
        let words = run("gfx906", &format!("{source}; {STORE}")).unwrap();
        assert!(words.iter().all(|&word| word > 0xffff), "{source}");
        assert_eq!(words, run("gfx906", &format!("{source}; {STORE}")).unwrap());
    }
}

/// The kernel is llvm-mc's object file, which has no metadata and is not linked.
fn run_assembled(gpu: &str, code: &str, fields: &str) -> Result<Vec<u32>, Fault> {
    let start = START.replace("s[4:5]", "s[0:1]");
    let code = format!("{start}; {code}").replace("; ", "\n");
    launch(
        &assembled(gpu, &code, &format!(".amdhsa_user_sgpr_kernarg_segment_ptr 1\n{fields}")),
        64,
        64,
    )
}

/// Sources: AMD's manual for CDNA 2, and LLVM's `d16PreservesUnusedBits` and `zeroesHigh16BitsOfDest`.
#[test]
#[ignore = "needs LLVM 22"]
fn each_gpu_has_its_own_arithmetic() {
    let first = |gpu, code: &str| run_assembled(gpu, &format!("{code}; {STORE}"), "").unwrap()[0];
    // The smallest denormal times 1, in each of 4 places.
    let product = "v_mov_b32 v4, 0x10001; v_mov_b32 v5, v4; v_mov_b32 v6, 0x3c003c00; v_mov_b32 v7, v6; \
                   v_accvgpr_write_b32 a0, 0; v_mfma_f32_4x4x4f16 a[0:3], v[4:5], v[6:7], a[0:3]; \
                   v_accvgpr_read_b32 v2, a0";
    assert_eq!(first("gfx90a", product), 0);
    for gpu in ["gfx908", "gfx942"] {
        assert_eq!(f32::from_bits(first(gpu, product)), 4.0 * 2_f32.powi(-24));
    }
    let widened = "v_mov_b32 v2, 0x40; v_cvt_f32_fp8 v2, v2";
    assert_eq!(
        [first("gfx942", widened), first("gfx950", widened)].map(f32::from_bits),
        [1.0, 2.0]
    );

    let half = "v_mov_b32 v2, -1; global_load_short_d16 v2, v1, s[0:1]; s_waitcnt vmcnt(0)";
    assert_eq!([first("gfx900", half), first("gfx906", half)], [0xffff_0000, 0]);
    let sum = "v_mov_b32 v2, -1; v_add_f16 v2, 0, v0";
    assert_eq!([first("gfx900", sum), first("gfx1030", sum)], [0, 0xffff_0000]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx8_takes_m0_as_the_size_of_lds() {
    let run = |m0| {
        let code = format!("s_mov_b32 m0, {m0}; ds_write_b32 v1, v0");
        run_assembled("gfx803", &code, ".amdhsa_group_segment_fixed_size 256")
    };
    run(256).unwrap();
    assert_fault(run(252), FaultKind::Memory, "has 252 bytes");
}

/// Source: the features `lds-misaligned-bug` and `flat-segment-offset-bug` of LLVM.
#[test]
#[ignore = "needs LLVM 22"]
fn gfx101x_faults_where_its_errata_would_give_wrong_values() {
    let read = |gpu, offset, mode| {
        let code = format!("v_mov_b32 v1, 0; ds_read_b64 v[2:3], v1 offset:{offset}");
        let fields =
            format!(".amdhsa_group_segment_fixed_size 16\n.amdhsa_workgroup_processor_mode {mode}");
        run_assembled(gpu, &code, &fields)
    };
    assert_fault(read("gfx1010", 4, 1), FaultKind::Memory, "aligned");
    for (gpu, offset, mode) in [("gfx1010", 8, 1), ("gfx1010", 4, 0), ("gfx1030", 4, 1)] {
        read(gpu, offset, mode).unwrap();
    }

    let flat = |gpu, offset: u8| {
        // llvm-mc takes no offset for gfx1010.
        let load = format!(".long 0xdc3000{offset:02x}, 0x027d0002");
        run_assembled(gpu, &format!("v_mov_b32 v2, s0; v_mov_b32 v3, s1; {load}"), "")
    };
    assert_fault(flat("gfx1010", 4), FaultKind::InvalidInstruction, "FlatSegmentOffsetBug");
    flat("gfx1010", 0).unwrap();
    flat("gfx1030", 4).unwrap();
}

/// Source: LLVM selects it for a 32-bit `fma` and a conversion, whatever the mode is.
#[test]
#[ignore = "needs LLVM 22"]
fn a_mixed_multiply_add_flushes_its_sum_before_it_narrows_it() {
    // Rounded up, a denormal sum would become the smallest 16-bit number.
    let code =
        format!("v_mov_b32 v2, 0; v_mov_b32 v3, 0x800000; v_fma_mixlo_f16 v2, v3, 0.5, 0; {STORE}");
    let narrowed = |denormals| {
        let fields =
            format!(".amdhsa_float_round_mode_16_64 1\n.amdhsa_float_denorm_mode_32 {denormals}");
        run_assembled("gfx906", &code, &fields).unwrap()[0]
    };
    assert_eq!([narrowed(0), narrowed(3)], [0, 1]);
}
