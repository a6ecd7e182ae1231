//! Folders in which some files cannot be read.

use amdpatch::{ErrorKind, Program};
use amdpatch_testkit::bundle;
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};

use crate::support::*;

const COMMANDS: [&str; 3] =
    ["grep s_endpgm in", "check in --to gfx1031", "retarget in --to gfx1031 -o out"];
const EM_X86_64: u16 = 62;

/// The odd file comes first, so that the sound one is read after it.
fn folder_with(odd: &[u8]) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/odd", odd);
    sandbox.write("in/sound", fixture("hsa/mix-gfx1030.o"));
    sandbox
}

fn half(file: &[u8]) -> Vec<u8> {
    file[..file.len() / 2].to_vec()
}

#[track_caller]
fn assert_named(odd: &[u8], may_hold_gpu_code: bool) {
    let (status, word) = if may_hold_gpu_code { (2, "error") } else { (0, "skipped") };
    for line in COMMANDS {
        let sandbox = folder_with(odd);
        sandbox.run(line).fails(status, &format!("{word}: in/odd: "));
        let is_written = sandbox.path().join("out").exists();
        assert_eq!(is_written, line.starts_with("retarget") && !may_hold_gpu_code);

        let ran = sandbox.run(&format!("{line} --json")).fails(status, "in/odd");
        let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
        assert!(report["files"][0]["file"].as_str().unwrap().ends_with("sound"));
        assert_eq!(report["unread"][0]["file"], "in/odd");
        assert_eq!(report["unread"][0]["may_hold_gpu_code"], may_hold_gpu_code);
        if line.starts_with("check") {
            assert_eq!(report["verdict"], if may_hold_gpu_code { "unproven" } else { "runs" });
        }
    }
}

#[test]
fn a_damaged_file_that_is_no_gpus_is_named_and_skipped() {
    let mut host = Writer::new(true);
    host.section(".text", SHT_PROGBITS, &[0x90; 4096]);
    assert_named(&half(&host.finish(0, EM_X86_64, 0)), false);
    assert_named(b"\x7fELF", false);
    assert_named(b"!<arch>\nan archive that was cut short", false);
    // A COFF object is known by little more than these two bytes.
    assert_named(&[&[0x64, 0x86, 9][..], &[0; 30]].concat(), false);
}

#[test]
fn a_damaged_file_that_may_hold_gpu_code_fails_the_run_after_the_others_are_read() {
    let object = fixture("hsa/mix-gfx1030.o");
    let packed = bundle::compressed(&bundle::plain(&[("gfx1030", &object)], 8), 3, bundle::ZSTD);
    assert_named(&half(&object), true);
    assert_named(&half(&packed), true);
    assert_named(&half(&bundle::host(&packed)), true);
    assert_named(&fixture("hip/libtwo.so")[..4096], true);
    assert_named(&half(&fixture("catalyst/sha256-cypress.bin")), true);
}

#[test]
fn grep_reads_on_after_a_named_file_that_it_cannot_read() {
    let sandbox = folder_with(b"text");
    let ran = sandbox.run("grep s_endpgm missing in/odd in/sound --count").fails(2, "2 files");
    assert!(ran.stdout.starts_with("in/sound:"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_debug_only_copy_is_named_and_skipped() {
    let sandbox = Sandbox::with(&[("object", &fixture("hsa/mix-gfx1030.o"))]);
    sandbox.tool("ld.lld-22 -shared object -o linked");
    for name in ["object", "linked"] {
        sandbox.tool(&format!("llvm-objcopy-22 --only-keep-debug {name} debug"));
        let debug = sandbox.read("debug");
        assert_eq!(Program::parse(&debug).unwrap_err().kind(), ErrorKind::DebugOnly);
        assert_named(&debug, false);
    }
}
