//! Debug information and unwind tables are fixed up or dropped.

use super::edit::{grown_source, new_code, parse, shifted, with_code};
use super::fixtures::assert_survives_damage;
use super::tools::{assemble, assert_same, assert_same_lines, link, run, text};

const FRAMES: &str = "
    .cfi_sections .eh_frame, .debug_frame
    .text
one:
    .cfi_startproc
    v_mov_b32 v0, 1
    .cfi_def_cfa_offset 16
    v_mov_b32 v0, 2
    .cfi_offset 70, 300
    .cfi_escape 0x10, 0x10, 0x03, 0x44, 0x02, 0x01
    v_mov_b32 v0, 3
    .cfi_llvm_def_aspace_cfa 64, 0, 6
    s_setpc_b64 s[30:31]
    .cfi_endproc
    .p2align 8
two:
    .cfi_startproc
    s_nop 0
    .cfi_remember_state
    v_mov_b32 v0, 4
    .cfi_undefined 16
    s_endpgm
    .cfi_endproc
    .rodata
    .byte 1
";

fn object(source: &str, words: usize) -> Vec<u8> {
    assemble(&grown_source(source, "v_mov", words), "gfx900")
}

#[test]
#[ignore = "needs LLVM 22"]
fn unwind_tables_equal_those_of_llvm() {
    let old = object(FRAMES, 0);
    // Each needs a longer form of DW_CFA_advance_loc than the one before.
    for words in [1, 70, 300, 66000] {
        let new = object(FRAMES, words);
        let ours = with_code(&old, new_code(&old, &new)).unwrap();
        assert_same(&ours.bytes, &new, &format!("unlinked, {words} words"));
        for flags in ["", "--eh-frame-hdr", "--emit-relocs"] {
            let old = link(&old, flags);
            let new = link(&new, flags);
            let ours = with_code(&old, new_code(&old, &new)).unwrap();
            assert_same(&ours.bytes, &new, &format!("linked {flags}, {words} words"));
            assert!(ours.dropped.is_empty());
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn unwind_tables_that_are_not_understood_are_dropped() {
    let source = FRAMES.replace(".cfi_remember_state", ".cfi_escape 0x3e");
    let old = link(&object(&source, 0), "--eh-frame-hdr");
    let new = link(&object(&source, 1), "--eh-frame-hdr");
    let ours = with_code(&old, new_code(&old, &new)).unwrap();
    assert_eq!(ours.dropped, [".eh_frame_hdr", ".eh_frame", ".debug_frame"]);
    let listing = text("llvm-readelf-22 --all IN", &ours.bytes);
    assert!(!listing.contains("_frame") && !listing.contains("EH_FRAME"), "{listing}");
    assert_same(&shifted(&ours.bytes, 0).unwrap().bytes, &ours.bytes, "read again");
}

fn compiled(words: usize) -> Vec<u8> {
    const CLANG: &str = "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx906 -Qunused-arguments";
    let kernel = include_bytes!("../../../../../fixtures/kernels/mix.cl");
    let flags = "-x cl -nogpulib -w -O2 -g -fdebug-compilation-dir=. -S";
    let mut source = text(&format!("{CLANG} {flags} IN -o OUT"), kernel);
    // A group that has only debug information, one that has data too, and a symbol after theirs.
    source += "
        .section .debug_types,\"G\",@progbits,only_debug,comdat
        .byte 0
        .section .debug_macro,\"G\",@progbits,shared,comdat
        .byte 0
        .section .data.shared,\"awG\",@progbits,shared,comdat
        .weak shared
        shared: .quad mix
        .addrsig_sym shared
    ";
    assemble(&grown_source(&source, "v_", words), "gfx906")
}

/// What llvm-objdump says of an object, with names in place of the indexes of sections and symbols.
fn contents(object: &[u8]) -> String {
    let mut listing = text("llvm-objdump-22 --syms --reloc --dynamic-syms IN", object);
    listing += &text("llvm-dwarfdump-22 --debug-frame IN", object);
    for line in text("llvm-readobj-22 --section-groups IN", object).lines() {
        let (name, _index) = line.split_once(" (").unwrap_or((line, ""));
        if !line.contains("Index:") && !line.contains("Link:") && !line.contains("Info:") {
            listing += name;
            listing.push('\n');
        }
    }
    listing
}

fn significant_symbols(object: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for line in text("llvm-readobj-22 --addrsig IN", object).lines() {
        if let Some((name, _index)) = line.split_once(" (") {
            names.push(name.to_owned());
        }
    }
    names
}

#[test]
#[ignore = "needs LLVM 22"]
fn dwarf_is_dropped_as_llvm_objcopy_drops_it() {
    const STRIP: &str = "llvm-objcopy-22 --wildcard -R .debug_* -R !.debug_frame IN OUT";
    for link_flags in [None, Some(""), Some("--emit-relocs")] {
        let mut old = compiled(0);
        let mut new = compiled(2);
        if let Some(flags) = link_flags {
            old = link(&old, flags);
            new = link(&new, flags);
        }
        let ours = with_code(&old, new_code(&old, &new)).unwrap();
        assert!(ours.dropped.contains(&".debug_line".to_owned()), "{:?}", ours.dropped);
        assert!(parse(&ours.bytes).first_named(".debug_info").unwrap().is_none());
        let theirs = run(STRIP, &new);
        assert_same_lines(&contents(&ours.bytes), &contents(&theirs), &format!("{link_flags:?}"));
        // llvm-objcopy does not renumber this table.
        assert_eq!(significant_symbols(&ours.bytes), significant_symbols(&new));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn dwarf_stays_if_nothing_moves() {
    let old = link(&compiled(0), "");
    let ours = with_code(&old, new_code(&old, &old)).unwrap();
    assert_same(&ours.bytes, &old, "no move");
}

#[test]
#[ignore = "needs LLVM 22"]
fn damaged_tables_never_panic() {
    let object = assemble(&format!("{FRAMES}\n.section .debug_info\n.quad two\n"), "gfx900");
    assert_survives_damage(&object);
    assert_survives_damage(&link(&object, "--eh-frame-hdr --emit-relocs --build-id"));
}
