//! Kernels whose waves start in another way on the new GPU. `against_cpu::moved` has compiled ones.

use amdpatch::emulate::{Argument, Launch};
use amdpatch::{Program, Verdict};

use super::translated;
use crate::llvm::{assembled, linked, object_from};
use crate::porting::expect;
use crate::support::*;

const SCRATCH: &str = ".amdhsa_enable_private_segment 1\n.amdhsa_private_segment_fixed_size 8";
const ALL_IDS: &str = ".amdhsa_system_sgpr_workgroup_id_y 1\n.amdhsa_system_sgpr_workgroup_id_z 1\n\
                       .amdhsa_system_sgpr_workgroup_info 1";

/// What the last of some work-groups stores.
fn stored(file: &[u8]) -> Vec<u32> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let launch = Launch::new(object.kernels().unwrap().next().unwrap(), [2, 3, 4], [1, 1, 1]);
    let mut output = [0; 64];
    launch
        .run(&mut [Argument::Buffer(&mut output), Argument::Value(&77_u32.to_le_bytes())])
        .unwrap();
    output.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Stores the largest value that any work-group has in each of these scalar registers. s[0:1] points at the
/// arguments.
fn storing(registers: std::ops::Range<u32>) -> String {
    let mut code = "s_load_dwordx2 s[20:21], s[0:1], 0\ns_waitcnt 0\nv_mov_b32 v0, 0\n".to_owned();
    for (index, register) in registers.enumerate() {
        code += &format!(
            "v_mov_b32 v1, s{register}\nglobal_atomic_umax v0, v1, s[20:21] offset:{}\n",
            4 * index
        );
    }
    code
}

fn kernel(gpu: &str, code: &str, fields: &str) -> Vec<u8> {
    let usual = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 12\n.amdhsa_next_free_sgpr 22";
    linked(&assembled(gpu, code, &format!("{usual}\n{fields}")), "")
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_initial_value_is_where_the_old_code_expects_it() {
    let through_scratch = "v_mov_b32 v1, s2\nscratch_store_dword off, v1, off offset:4\nscratch_load_dword v2, off, off offset:4\n\
                           s_waitcnt 0\nv_readfirstlane_b32 s2, v2\n";
    let fields = format!("{SCRATCH}\n{ALL_IDS}\n.amdhsa_user_sgpr_private_segment_size 1");
    let old = kernel("gfx942", &format!("{through_scratch}{}", storing(2..7)), &fields);
    assert_eq!(stored(&old)[..5], [16, 1, 2, 3, 0x8000_0001]);
    assert_eq!(stored(&translated(&old, "gfx90a").unwrap()), stored(&old));

    let old = kernel("gfx1151", &storing(2..6), ALL_IDS);
    let new = translated(&old, "gfx1100").unwrap();
    assert_eq!(stored(&new)[..4], [1, 2, 3, 0x8000_0001]);
    // As in LLVM, the user's and the system's registers are then 16.
    let descriptor = Sandbox::with(&[("k.co", &new)]).tool("llvm-objdump-22 -D -j .rodata k.co");
    assert!(instructions(&new)[0].to_string() == "s_mov_b32 s2, s12", "{descriptor}");
    assert!(instructions(&translated(&old, "gfx1101").unwrap()).len() == instructions(&old).len());
}

#[test]
#[ignore = "needs LLVM 22"]
fn preloaded_arguments_are_loaded_by_the_kernels_own_header() {
    let fields = format!("{SCRATCH}\n.amdhsa_user_sgpr_kernarg_preload_length 3");
    let body = format!(".p2align 8\nstart:\n{}", storing(4..6));
    let old = kernel(
        "gfx942",
        &format!("s_load_dword s4, s[0:1], 8\ns_waitcnt 0\ns_branch start\n{body}"),
        &fields,
    );
    assert_eq!(stored(&old)[..2], [77, 1]);
    assert_eq!(stored(&translated(&old, "gfx90a").unwrap()), stored(&old));

    let without_header = kernel("gfx942", &format!("s_trap 2\n{body}"), &fields);
    expect(&without_header, "gfx90a", Verdict::Blocked, "no code that loads the arguments");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_prologue_that_could_run_twice_or_for_another_kernel_blocks() {
    let looping = "again:\ns_sub_u32 s2, s2, 1\ns_cbranch_scc0 again";
    expect(&kernel("gfx942", looping, SCRATCH), "gfx90a", Verdict::Blocked, "the target of a jump");
    expect(&kernel("gfx942", &format!("s_nop 0\n{looping}"), SCRATCH), "gfx90a", Verdict::Runs, "");

    let sharing = |size: &str| {
        let usual = format!(
            ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n{SCRATCH}"
        );
        let source = format!(
            ".type a,@function\n.type b,@function\na:\nb:\ns_endpgm\n.size a, 4\n.size b, {size}\n.rodata
             .amdhsa_kernel a\n{usual}\n.end_amdhsa_kernel\n.amdhsa_kernel b\n{usual}\n{ALL_IDS}\n.end_amdhsa_kernel"
        );
        linked(&object_from("amdgcn-amd-amdhsa", "gfx942", &source), "")
    };
    expect(&sharing("4"), "gfx90a", Verdict::Blocked, "shares its code");
    // A kernel with no body is never launched.
    expect(&sharing("0"), "gfx90a", Verdict::Runs, "");
}
