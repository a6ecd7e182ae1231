//! Alignment and padding in code that grows, against the same edit in the source.

use crate::edited_source::*;

#[test]
#[ignore = "needs LLVM 22"]
fn kernels_stay_aligned() {
    for sites in [1, 31, 32, 63] {
        let text = format!(
            "kernel one; .rept {sites}; site; .endr; s_endpgm; close one
            kernel two; site; s_endpgm; close two; kernel three; s_endpgm; close three"
        );
        Case::new("gfx906", &text).check(GROW);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_aligned_loop_stays_aligned() {
    for (gpu, sites) in [("gfx1030", 1), ("gfx1030", 9), ("gfx1030", 16), ("gfx1201", 13)] {
        let code = format!(
            ".rept {sites}; site; .endr; .p2align 6; .Lloop: site; s_cbranch_scc0 .Lloop; site"
        );
        Case::kernel(gpu, &code).check(GROW);
    }
    let code = "site; s_branch .Lloop; .p2align 6; .Lloop: site; s_cbranch_scc0 .Lloop";
    Case::kernel("gfx906", code).check(GROW);
}

/// Before gfx10 they may be wait states, so more are added and none is taken away.
#[test]
#[ignore = "needs LLVM 22"]
fn padding_that_runs_on_gfx9_is_kept() {
    let code = "site; .fill 15, 4, 0xbf800000; .p2align 6; .Lloop: site; s_cbranch_scc0 .Lloop";
    Case::kernel("gfx906", code).check(GROW);
}

/// The directives are those that llc prints.
#[test]
#[ignore = "needs LLVM 22"]
fn the_padding_after_the_last_instruction_stays() {
    for (gpu, padding) in [
        ("gfx90a", ".p2alignl 6, 0xbf800000; .fill 256, 4, 0xbf800000"),
        ("gfx1030", ".p2alignl 6, 0xbf9f0000; .fill 48, 4, 0xbf9f0000"),
        ("gfx1100", ".p2alignl 7, 0xbf9f0000; .fill 96, 4, 0xbf9f0000"),
    ] {
        for (sites, size) in [(1, "close k"), (15, "close k"), (31, "close k"), (20, "")] {
            let text = format!("kernel k; .rept {sites}; site; .endr; s_endpgm; {size}; {padding}");
            Case::new(gpu, &text).check_linked(GROW);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_second_entry_stays_256_bytes_in() {
    let fields =
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1; .amdhsa_user_sgpr_kernarg_preload_length 2";
    let case = |sites: usize| {
        let code =
            format!(".rept {sites}; site; .endr; v_nop; s_branch .Lon; .p2align 8; .Lon: site");
        Case { fields, ..Case::kernel("gfx942", &code) }
    };
    case(1).check(GROW);
    case(31).check(GROW);
    case(32).refuses(GROW, "second entry would take 264 bytes");
}
