//! Data among code that grows, against the same edit in the source.

use crate::edited_source::*;

/// A word of this table reads as a branch, and its ends as padding.
const TABLE: &str = ".long 0, 0xbf820001, 0x3f800000, 0x40000000, 0xbf800000, 0";

#[test]
#[ignore = "needs LLVM 22"]
fn data_between_functions_moves_whole() {
    let typed = format!(".type table,@object; table: {TABLE}; close table");
    for table in [typed, format!("table: {TABLE}"), format!(".Ltable: {TABLE}")] {
        let name = if table.starts_with(".L") { ".Ltable" } else { "table" };
        let text = format!(
            "kernel k; .rept 64; site; .endr; address {name}; s_endpgm; close k
            .p2align 8; {table}; kernel next; site; address {name}; s_endpgm; close next"
        );
        Case::new("gfx906", &text).check(GROW);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn data_inside_a_function_moves_whole() {
    let code = format!("site; address .Ltable; s_branch .Lon; .Ltable: {TABLE}; .Lon: site");
    Case::kernel("gfx906", &code).check(GROW);
    let text = format!(
        "kernel k; site; address .Ltable; s_endpgm; .Ltable: {TABLE}; kernel next; site; s_endpgm"
    );
    Case::new("gfx906", &text.replace("k; site", "k; .rept 64; site; .endr")).check(GROW);
}

/// -1.0 has the bits of `s_nop 0`.
#[test]
#[ignore = "needs LLVM 22"]
fn data_before_a_loop_is_no_padding() {
    let code = "site; address .Ltable; s_branch .Lloop; .Ltable: .fill 9, 4, 0xbf800000
        .p2align 6; .Lloop: site; s_cbranch_scc0 .Lloop";
    Case::kernel("gfx1030", code).check(GROW);
}

/// The word reads as `s_delay_alu instid0(VALU_DEP_1)`, and is also about -1.05.
#[test]
#[ignore = "needs LLVM 22"]
fn data_is_not_counted_as_a_delay_or_a_clause() {
    let code = "address .Ltable; v_mov_b32 v1, 7; +v_mov_b32 v2, 0; s_branch .Lon
        .Ltable: .long 0xbf870001, 0xbf850003, 0x7e000000; .Lon: v_mov_b32 v1, 7; +v_mov_b32 v2, 0; v_nop; v_nop";
    Case::kernel("gfx1100", code).check("v_mov_b32 v1, 7 => $&; v_mov_b32 v2, 0");
}
