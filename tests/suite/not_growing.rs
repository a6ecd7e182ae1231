//! Functions and formats that cannot grow, and what is said of them.

use amdpatch_testkit::catalyst::TAHITI;
use amdpatch_testkit::clover;
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};

use crate::edited_source::*;
use crate::llvm::compiled;
use crate::support::*;

const UNKNOWN_JUMP: &str = "s_load_dwordx2 s[2:3], s[4:5], 0; s_setpc_b64 s[2:3]";
const GROW_THE_END: &str = "s_endpgm => s_sleep 1; $&";

#[test]
#[ignore = "needs LLVM 22"]
fn an_opaque_function_does_not_grow() {
    let case = Case::kernel("gfx906", &format!("site; {UNKNOWN_JUMP}"));
    case.refuses(GROW, "the targets of the jump `s_setpc_b64 s[2:3]` at 0x");
}

/// A kernel that grows, and after it a helper with this code.
fn before_helper(code: &str) -> Case {
    let text = format!(
        "kernel k; .Lstart: site; address opaque; s_endpgm; close k
        helper opaque; {code}; close opaque; .rodata; constant: .long 1; .data; .quad opaque + 4"
    );
    Case::new("gfx906", &text)
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_opaque_function_moves_whole_if_nothing_in_it_depends_on_its_place() {
    before_helper(&format!("s_cbranch_scc0 1f; v_nop; 1: {UNKNOWN_JUMP}")).check(GROW);
    before_helper("v_nop; .long 0xffffffff; s_setpc_b64 s[30:31]").check(GROW);
    for code in [
        format!("address constant; {UNKNOWN_JUMP}"),
        format!("s_cbranch_scc0 .Lstart; {UNKNOWN_JUMP}"),
        "s_getpc_b64 s[0:1]; v_mov_b32 v0, s0; s_setpc_b64 s[30:31]".into(),
        ".long 0xffffffff; address constant; s_setpc_b64 s[30:31]".into(),
    ] {
        before_helper(&code).refuses(GROW, "function `opaque`: it depends on its place");
    }
}

#[test]
fn keep_size_says_that_it_is_the_reason() {
    let sandbox = Sandbox::with(&[("in", &fixture("hsa/mix-v5.co"))]);
    let line = format!("patch in -e '{GROW_THE_END}' -o out");
    sandbox.run(&format!("{line} --keep-size")).fails(1, "the size is to be kept");
    assert_eq!(sandbox.names(), ["in"]);
    sandbox.run(&line).ok();
}

#[test]
fn other_formats_say_that_they_keep_their_size() {
    const EM_AMDGPU: u16 = 224;
    const MACH_GFX600: u32 = 0x20;
    let end = 0xbf81_0000_u32.to_le_bytes();
    let mut elf = Writer::new(true);
    elf.section(".text", SHT_PROGBITS, &end);
    let clover = clover::program(&[("k", 0)], &elf.finish(0, EM_AMDGPU, MACH_GFX600), false, 0);
    let catalyst = wrapped(TAHITI, end);
    for file in [fixture("hsa/mix-v2.co"), fixture("hsa/shader-pal.o"), catalyst, clover] {
        let error = refused(&file, &rules(GROW_THE_END)).to_string();
        assert!(error.contains("this format keeps its size"), "{error}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn stale_debug_information_is_dropped_with_a_warning() {
    let file = compiled("clang-22", "-mcpu=gfx906 -g", "void k(global int *p) { *p = 1; }");
    let sandbox = Sandbox::with(&[("in", &file)]);
    let ran = sandbox.run(&format!("patch in -e '{GROW_THE_END}' -o out"));
    assert!(ran.stderr.contains("debug information was dropped"), "{ran:?}");
    ran.ok();
    let sections = sandbox.tool("llvm-readelf-22 --sections out");
    assert!(!sections.contains(".debug_line") && !sections.contains(".debug_info"), "{sections}");

    sandbox.run("patch in -e 's_endpgm => s_endpgm_saved' -o same").ok();
    assert!(sandbox.tool("llvm-readelf-22 --sections same").contains(".debug_line"));
}
