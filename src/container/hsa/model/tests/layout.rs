//! Code that grows, against llvm-mc and lld.

use super::edit::{grown_source, new_code, parse, replace_all, with_code};
use super::tools::{assemble, assert_same, assert_same_lines, link, run, text};
use crate::container::CodeObject;
use crate::error::ErrorKind;
use crate::limits::Limits;

const EVERYTHING: &str = include_str!("everything.s");
/// Words for each site: none; less than a kernel's alignment; more; more than a page.
const GROWTHS: [usize; 5] = [0, 1, 3, 70, 1100];

fn object(source: &str, words: usize) -> Vec<u8> {
    assemble(&grown_source(source, "v_mov", words), "gfx900")
}

/// `finish` makes the file to test from the assembler's.
#[track_caller]
fn assert_grows_as_its_source(case: &str, finish: impl Fn(&[u8]) -> Vec<u8>) {
    let old = finish(&object(EVERYTHING, 0));
    for words in GROWTHS {
        let new = finish(&object(EVERYTHING, words));
        let ours = with_code(&old, new_code(&old, &new)).unwrap();
        assert_same(&ours.bytes, &new, &format!("{case}, {words} words"));
        assert!(ours.dropped.is_empty());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_object_file_equals_that_of_llvm_mc() {
    assert_grows_as_its_source("unlinked", <[u8]>::to_vec);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_linked_object_equals_that_of_lld() {
    for flags in [
        "",
        "--emit-relocs",
        "--apply-dynamic-relocs",
        "--entry=second -soname=name",
        "-z norelro",
        "-z max-page-size=65536",
        "--no-rosegment",
    ] {
        assert_grows_as_its_source(flags, |object| link(object, flags));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_stripped_object_equals_that_of_lld() {
    let old = object(EVERYTHING, 0);
    for words in GROWTHS {
        let new = object(EVERYTHING, words);
        let code = new_code(&link(&old, ""), &link(&new, ""));
        let ours = with_code(&link(&old, "--strip-all"), code).unwrap();
        assert_same(&ours.bytes, &link(&new, "--strip-all"), &format!("{words} words"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn segments_that_start_on_a_page_still_do() {
    let flags = "-z separate-loadable-segments";
    // Without this, lld gives each of the two code sections a segment.
    let source = EVERYTHING.replace(".section .cold,\"ax\",@progbits", "");
    let old = link(&object(&source, 0), flags);
    for words in GROWTHS {
        let new = link(&object(&source, words), flags);
        let ours = with_code(&old, new_code(&old, &new)).unwrap();
        assert_same(&ours.bytes, &new, &format!("{words} words"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_object_with_no_section_table_grows() {
    const STRIP: &str = "llvm-objcopy-22 --strip-sections IN OUT";
    // With one code section, and a growth of whole pages, lld too moves the data by whole pages.
    let source = EVERYTHING.replace(".section .cold,\"ax\",@progbits", "");
    let old = link(&object(&source, 0), "");
    let new = link(&object(&source, 1024), "");
    let ours = with_code(&run(STRIP, &old), new_code(&old, &new)).unwrap();
    assert_same(&ours.bytes, &run(STRIP, &new), "no section table");
}

fn address_of(object: &[u8], name: &str) -> u64 {
    let elf = parse(object);
    elf.sections[elf.first_named(name).unwrap().unwrap().index].sh_addr
}

#[test]
#[ignore = "needs LLVM 22"]
fn data_sections_of_a_segment_keep_their_distance() {
    let source = EVERYTHING.replace(".p2align 2\nzeros", ".p2align 9\nzeros");
    let distance = |object: &[u8]| address_of(object, ".bss") - address_of(object, ".data");
    let old = link(&object(&source, 0), "");
    let new = link(&object(&source, 20), "");
    assert_ne!(distance(&new), distance(&old));
    let ours = with_code(&old, new_code(&old, &new)).unwrap().bytes;
    assert_eq!(distance(&ours), distance(&old));
    assert!(address_of(&ours, ".bss").is_multiple_of(512));
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_address_goes_with_the_nearest_code_or_data() {
    let old = link(&object(EVERYTHING, 0), "");
    let new = link(&object(EVERYTHING, 70), "");
    let mut model = CodeObject::read(&old, 0..old.len(), &Limits::default()).unwrap();
    let sections = model.code_sections();
    let descriptor = 0x240..0x280;
    assert_eq!(sections[0].data, [descriptor]);
    replace_all(&mut model, new_code(&old, &new));
    let placed = model.place().unwrap();
    assert_eq!(placed.address_of(sections[1].id), address_of(&new, ".cold"));

    let mut shifts = Vec::new();
    for name in [".rodata", ".data.rel.ro", ".got", ".data", ".bss"] {
        let before = address_of(&old, name);
        let after = address_of(&new, name);
        assert_eq!(placed.new_address(before), after, "{name}");
        // Before `.data` there is a gap, and before `.got` there is `.dynamic`.
        assert_eq!(placed.new_address(before - 4), after - 4, "{name}");
        shifts.push((after - before).cast_signed());
    }
    assert_eq!(placed.data_shifts(), shifts);
    assert_eq!(placed.new_address(u64::MAX), u64::MAX);
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiled_kernels_of_each_version_equal_those_of_clang() {
    let kernel = include_bytes!("../../../../../fixtures/kernels/mix.cl");
    for (clang, version) in [("clang-14", 3), ("clang-22", 4), ("clang-22", 5), ("clang-22", 6)] {
        let clang = format!(
            "{clang} -target amdgcn-amd-amdhsa -mcpu=gfx906 -mcode-object-version={version} \
             -Qunused-arguments -w -nogpulib -O2"
        );
        let source = text(&format!("{clang} -x cl -S IN -o OUT"), kernel);
        let build = |words| {
            let source = grown_source(&source, "v_", words);
            run(&format!("{clang} -x assembler -c IN -o OUT"), source.as_bytes())
        };
        let case = format!("version {version}");
        let old = build(0);
        let new = build(5);
        assert_same(&with_code(&old, new_code(&old, &new)).unwrap().bytes, &new, &case);
        let old = link(&old, "");
        let new = link(&new, "");
        assert_same(&with_code(&old, new_code(&old, &new)).unwrap().bytes, &new, &case);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_build_id_changes_only_if_code_moves() {
    const NOTES: &str = "llvm-readelf-22 --notes IN";
    let old = link(&object(EVERYTHING, 0), "--build-id");
    let same = with_code(&old, new_code(&old, &old)).unwrap().bytes;
    assert_same_lines(&text(NOTES, &same), &text(NOTES, &old), "no move");

    let new = link(&object(EVERYTHING, 1), "--build-id");
    let ours = text(NOTES, &with_code(&old, new_code(&old, &new)).unwrap().bytes);
    assert_ne!(ours, text(NOTES, &old));
    assert_eq!(ours.len(), text(NOTES, &old).len());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_distance_from_an_unknown_base_is_refused_if_its_target_moves() {
    for (target, is_accepted) in [("global_helper", true), (".Linside", false)] {
        let source = format!("{EVERYTHING}\n.rodata\n.long {target} - .\n");
        let old = object(&source, 0);
        let new = object(&source, 1);
        match with_code(&old, new_code(&old, &new)) {
            Ok(ours) if is_accepted => assert_same(&ours.bytes, &new, target),
            Err(error) if !is_accepted => assert_eq!(error.kind(), ErrorKind::Refused),
            other => panic!("{target}: {other:?}"),
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_relocated_field_must_not_get_lost() {
    let old = object(EVERYTHING, 0);
    let mut code = new_code(&old, &object(EVERYTHING, 1));
    code[0].fields.remove(0);
    assert_eq!(with_code(&old, code).unwrap_err().kind(), ErrorKind::Refused);
}

#[test]
#[ignore = "needs LLVM 22"]
fn packed_relocations_are_not_understood() {
    let old = link(&object(EVERYTHING, 0), "--pack-dyn-relocs=relr");
    let new = link(&object(EVERYTHING, 1), "--pack-dyn-relocs=relr");
    let error = with_code(&old, new_code(&old, &new)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}
