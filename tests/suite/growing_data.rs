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
