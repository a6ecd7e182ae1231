//! Mesa Clover's container.

use amdpatch::{ErrorKind, Program, Rules};
use amdpatch_testkit::clover;
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};

use crate::support::*;

fn elf(wide: bool, flags: u32, text: &[u8]) -> Vec<u8> {
    let mut writer = Writer::new(wide);
    writer.section(".text", SHT_PROGBITS, text);
    writer.finish(0, 224, flags)
}

fn two_kernels(code: [Vec<u8>; 2], is_new: bool, flags: u32) -> Vec<u8> {
    let elf = elf(false, flags, &code.concat());
    clover::program(&[("second", code[0].len()), ("first", 0)], &elf, is_new, 2)
}

fn miners(name: &str) -> [Vec<u8>; 2] {
    [(); 2].map(|()| code_of(&fixture(&format!("catalyst/{name}.bin")), "search"))
}

#[test]
fn both_layouts_are_patched_to_llvms_bytes() {
    for is_new in [true, false] {
        let before = two_kernels(miners("sha256-cypress.unpatched"), is_new, 9);
        let after = two_kernels(miners("sha256-cypress"), is_new, 9);
        assert!(before != after && patched(&before, &Rules::bfi_int()) == after);
    }
}

#[test]
fn a_file_that_names_no_gpu_needs_assume() {
    let file = two_kernels(miners("sha256-cypress.unpatched"), false, 0);
    let sandbox = Sandbox::with(&[("in", &file)]);
    assert!(sandbox.run("inspect in --json").json()["objects"][0]["target"].is_null());
    sandbox.run("patch in --builtin bfi-int -o out").fails(2, "--assume");
    sandbox.run("patch in --builtin bfi-int --assume juniper -o out").ok();
    assert!(sandbox.read("out") == two_kernels(miners("sha256-cypress"), false, 0));
}

#[test]
fn the_section_type_says_whether_gcn_kernels_have_a_header() {
    let mut text = vec![0; 264];
    text[17] = 1;
    for (section_type, size) in [(2, 8), (0, 264)] {
        let file = clover::program(&[("k", 0)], &elf(true, 0, &text), false, section_type);
        assert_eq!(code_of(&file, "k").len(), size);
    }
}

/// Clover itself aborts on these.
#[test]
fn every_truncation_is_an_error() {
    let file = two_kernels([placeholder_code(), placeholder_code()], true, 9);
    // Without its last two words the file is whole, as the releases before printf wrote it.
    for length in (0..file.len()).filter(|&length| length != file.len() - 8) {
        let kind = Program::parse(&file[..length]).unwrap_err().kind();
        assert!(matches!(kind, ErrorKind::Malformed | ErrorKind::UnknownFormat), "{length}");
    }
    let outside = clover::program(&[("k", 99)], &elf(false, 9, &[0; 8]), true, 2);
    assert_eq!(Program::parse(&outside).unwrap_err().kind(), ErrorKind::Malformed);
}
