//! The OpenCL adapter on our own driver, tests/driver, behind the system's ICD loader.

use std::path::{Path, PathBuf};
use std::process::Command;

use amdpatch::opencl::{self, Build, Context, Device, Scope};
use amdpatch::{ErrorKind, Rules};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::*;

const SOURCE: &str = "kernel void search() {}";
const PATCH: &str = "build k.cl -o out --options=-DBFI_INT --builtin bfi-int";

fn driver_path() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libamdpatch_test_driver.so")
}

fn on_driver<'a>(command: &'a mut Command, folder: &Path, quirks: &str) -> &'a mut Command {
    command.env("OCL_ICD_VENDORS", driver_path()).env("OCL_ICD_PLATFORM_SORT", "none");
    command.env("TEST_DRIVER_JOURNAL", folder.join("journal")).env("TEST_DRIVER_QUIRKS", quirks)
}

/// Takes the journal, after checking that it shows no leak and no misuse.
fn clean_journal(folder: &Path) -> String {
    let journal = std::fs::read_to_string(folder.join("journal")).unwrap_or_default();
    let _ = std::fs::remove_file(folder.join("journal"));
    assert_eq!(
        journal.matches("retained").count(),
        journal.matches("released").count(),
        "{journal}"
    );
    assert!(!journal.contains("misuse"), "{journal}");
    journal
}

fn sandbox() -> Sandbox {
    Sandbox::with(&[("k.cl", SOURCE.as_bytes())])
}

pub fn run(sandbox: &Sandbox, line: &str, quirks: &str) -> Ran {
    let ran = on_driver(&mut sandbox.command(line), sandbox.path(), quirks).output().unwrap();
    clean_journal(sandbox.path());
    ran.into()
}

fn served(name: &str, platform: &str) -> Vec<u8> {
    [fixture(&format!("catalyst/sha256-{name}.bin")), platform.into()].concat()
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn devices_are_numbered_across_platforms() {
    let listed = run(&sandbox(), "devices --json", "").json();
    let odd = &listed["platforms"][0]["devices"][3];
    assert_eq!(odd["types"], json!(["cpu", "accelerator", "0x10000000000"]));
    assert_eq!(listed["platforms"][0]["devices"][1]["target"], "gfx600");
    assert_eq!(listed["platforms"][1]["devices"][0]["index"], 4);
    let text = run(&sandbox(), "devices", "").ok();
    assert!(text.contains(r"3: Odd\u{1b}") && !text.contains("cl_amd_media_ops"));
    let verbose = run(&sandbox(), "devices -v", "");
    assert!(
        verbose.stdout.contains("cl_amd_media_ops")
            && verbose.stderr.contains("clGetDeviceInfo: CL_SUCCESS")
    );
}

#[test]
fn with_no_driver_it_says_how_to_get_one() {
    let sandbox = sandbox();
    let output = sandbox.command("devices").env("OCL_ICD_VENDORS", sandbox.path()).output();
    Ran::from(output.unwrap()).fails(2, "Install your GPU's OpenCL driver");
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn one_call_patches_or_falls_back() {
    let sandbox = sandbox();
    for (device, name, platform) in
        [(0, "cypress", "Alpha"), (2, "cayman", "Alpha"), (4, "cypress", "Beta")]
    {
        let report = run(&sandbox, &format!("{PATCH} --device {device} --json"), "").json();
        assert_eq!(report["route"], "patched");
        assert!(sandbox.read("out") == served(name, platform));
    }
    for (device, quirks, reason) in [
        (1, "", "other GPUs"),
        (3, "", "no AMD machine code"),
        (0, "recompiles", "replaced the patched code"),
    ] {
        let report =
            run(&sandbox, &format!("{PATCH} --device {device} --fallback-options= --json"), quirks)
                .json();
        assert_eq!(report["route"], "fallback");
        assert!(report["reason"].as_str().unwrap().contains(reason), "{report}");
    }
    assert!(sandbox.read("out") == served("cypress", "Alpha"));
    run(&sandbox, "build k.cl --device 3 -o out", "").ok();
    assert_eq!(sandbox.read("out"), b".version 8.0Alpha");
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn each_mistake_has_its_own_error() {
    let sandbox = Sandbox::with(&[
        ("k.cl", SOURCE.as_bytes()),
        ("blank.cl", "\u{feff}\r\n".as_bytes()),
        ("bad.cl", b"?"),
        ("wide.cl", b"\xff\xfek\0e\0"),
    ]);
    let cases = [
        (format!("{PATCH} --device 5"), "", 2, "4: Cypress"),
        ("build missing.cl --device 0 -o out".into(), "", 2, "cannot read missing.cl"),
        ("build blank.cl --device 0 -o out".into(), "", 2, "source is empty"),
        ("build wide.cl --device 0 -o out".into(), "", 2, "UTF-16"),
        (
            "build bad.cl --device 0 -o out".into(),
            "",
            2,
            "CL_BUILD_PROGRAM_FAILURE (-11) for Cypress\nline 1: \\u{1b}[31mexpected",
        ),
        (format!("{PATCH} --device 0"), "empty-binary", 2, "0 bytes"),
        (format!("{PATCH} --device 3"), "", 2, "no AMD machine code"),
        (format!("{PATCH} --device 0"), "wrong-gpu", 1, "is for cayman, but Cypress is cypress"),
        (format!("{PATCH} --device 0"), "recompiles", 2, "replaced the patched code"),
        (format!("{PATCH} --device 1 --expect 0.."), "", 1, "no rule is for"),
        (
            format!("{PATCH} --device 1 --fallback-options=-DBFI_INT"),
            "",
            2,
            "the same as the others",
        ),
    ];
    for (line, quirks, status, message) in cases {
        run(&sandbox, &line, quirks).fails(status, message);
        assert!(!sandbox.path().join("out").exists());
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn a_failure_at_any_call_leaks_nothing_and_gives_no_placeholder() {
    for fallback in ["", "--fallback-options="] {
        let sandbox = sandbox();
        let mut failures = 0;
        for call in 0.. {
            let mut command = sandbox.command(&format!("{PATCH} --device 0 {fallback}"));
            on_driver(&mut command, sandbox.path(), "")
                .env("TEST_DRIVER_FAIL_AT", call.to_string());
            let ran = Ran::from(command.output().unwrap());
            let calls = clean_journal(sandbox.path()).matches("call ").count();
            if ran.status == Some(0) {
                // The loader hides a failure at its own first calls by dropping the platform.
                assert!(
                    ["Alpha", "Beta"]
                        .iter()
                        .any(|platform| sandbox.read("out") == served("cypress", platform))
                );
                std::fs::remove_file(sandbox.path().join("out")).unwrap();
            } else {
                assert_eq!(
                    (ran.status, sandbox.names()),
                    (Some(2), vec!["k.cl".into()]),
                    "{}",
                    ran.stderr
                );
                failures += usize::from(ran.stderr.contains("CL_OUT_OF_HOST_MEMORY"));
            }
            if calls <= call {
                break;
            }
        }
        assert!(failures > 60, "{failures}");
    }
}

/// Sizes 0, 0, N, and drivers that need room for a pointer to each device's binary.
#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn only_the_built_device_is_fetched() {
    let sandbox = sandbox();
    for quirks in ["", "packs-binaries", "lists-built-devices"] {
        if !is_own_process(|command| on_driver(command, sandbox.path(), quirks)) {
            assert!(clean_journal(sandbox.path()).contains("compiled"));
            continue;
        }
        let devices = opencl::platforms(Scope::Present).unwrap().remove(0).devices;
        let program = built_elsewhere(&devices[..3], &[&devices[2]], SOURCE, c"");
        assert!(program.binary(&devices[2]).unwrap() == served("cayman", "Alpha"));
        assert_eq!(program.binary(&devices[0]).unwrap_err().kind(), ErrorKind::NotBuilt);
        assert_eq!(program.binary(&devices[3]).unwrap_err().kind(), ErrorKind::NotBuilt);
        assert_eq!(program.binary_at(3).unwrap_err().kind(), ErrorKind::NoSuchDevice);
        let both = built_elsewhere(&devices[..2], &[&devices[1], &devices[0]], SOURCE, c"");
        assert!(both.binary_at(0).unwrap() == served("cypress", "Alpha"));
        return;
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
#[allow(unsafe_code)]
fn raw_handles_keep_their_owners_and_binaries_are_checked_first() {
    let sandbox = sandbox();
    if !is_own_process(|command| on_driver(command, sandbox.path(), "")) {
        assert_eq!(clean_journal(sandbox.path()).matches("clCreateProgramWithBinary").count(), 2);
        return;
    }
    let raw_device = Device::at(0, Scope::Present).unwrap().as_raw();
    // SAFETY: each handle is the driver's, and each reference is released once.
    unsafe {
        let device = Device::from_raw(raw_device).unwrap();
        let raw_context = Context::new(&device).unwrap().into_raw();
        let context = Context::from_raw(raw_context).unwrap();
        cl3::context::release_context(raw_context).unwrap();
        let built = Build::new(SOURCE)
            .options("-D BFI_INT")
            .rules(Rules::bfi_int())
            .run(&context, &device)
            .unwrap();
        let load = |binary: &[u8]| {
            context.load(&device, binary, "").map(drop).map_err(|error| error.kind())
        };
        assert_eq!(load(built.binary()), Ok(()));
        assert_eq!(load(&built.binary()[..999]), Err(ErrorKind::Malformed));
        assert_eq!(load(&served("cayman", "Alpha")), Err(ErrorKind::WrongTarget));
        cl3::program::release_program(built.into_program().into_raw()).unwrap();
    }
}

fn is_cached(sandbox: &Sandbox, flags: &str, quirks: &str) -> bool {
    run(sandbox, &format!("{PATCH} --cache cache --json {flags}"), quirks).json()["cached"] == true
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    std::fs::read_dir(sandbox.path().join("cache"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn the_cache_key_covers_everything_that_changes_the_binary() {
    let sandbox = sandbox();
    let variants = [
        ("--device 0", ""),
        ("--device 2", ""),
        ("--device 0 --expect 368", ""),
        ("--device 0 --kernel search", ""),
        ("--device 0 --fallback-options=", ""),
        ("--device 1 --fallback-options=", ""),
        ("--device 3 --fallback-options=", ""),
        ("--device 0", "newer-driver"),
        ("--device 4", ""),
    ];
    for expected in [false, true] {
        assert!(
            variants.iter().all(|(flags, quirks)| is_cached(&sandbox, flags, quirks) == expected)
        );
        assert!(sandbox.read("out") == served("cypress", "Beta"));
    }
    for (source, is_kept) in [
        ("kernel 2", true),
        ("kernel\n # include \"a.h\"", false),
        ("kernel\n%:/**/incl\\\r\nude <a>", false),
        ("kernel // Results include a nonce.\n/*\n#include <a>\n*/ int import;", true),
        ("kernel \"/*\"\n#include <a>\n// */", false),
        ("kernel\n#error don't\n??=include <a>", false),
        ("kernel\n#if __has_include(<a>)", false),
    ] {
        std::fs::write(sandbox.path().join("k.cl"), source).unwrap();
        assert_eq!([(); 2].map(|()| is_cached(&sandbox, "--device 0", "")), [false, is_kept]);
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn a_cache_entry_has_format_1_and_is_rebuilt_if_damaged() {
    let sandbox = sandbox();
    let start = |_| {
        let mut command = sandbox.command(&format!("{PATCH} --device 0 --cache cache"));
        on_driver(&mut command, sandbox.path(), "")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!([0; 4].map(start).iter_mut().all(|child| child.wait().unwrap().success()));
    let [path] = &entries(&sandbox)[..] else { panic!("racing writers left several files") };
    let entry = std::fs::read(path).unwrap();
    let contents = [
        b"AMDPATCH\x01\0\0\0",
        &entry[12..44],
        b"\x01\0\0\0",
        &368_u64.to_le_bytes(),
        &served("cypress", "Alpha"),
    ]
    .concat();
    assert!(entry == [&contents[..], &Sha256::digest(&contents)].concat());

    let flipped = |at: usize| [&entry[..at], &[entry[at] ^ 1], &entry[at + 1..]].concat();
    for damaged in
        [Vec::new(), entry[..5000].to_vec(), flipped(8), flipped(20), flipped(44), flipped(9000)]
    {
        std::fs::write(path, damaged).unwrap();
        assert!(!is_cached(&sandbox, "--device 0", ""));
        assert!(
            std::fs::read(path).unwrap() == entry
                && sandbox.read("out") == served("cypress", "Alpha")
        );
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn included_files_that_are_named_join_the_key() {
    let sandbox = Sandbox::with(&[("k.cl", b"kernel\n#include \"a.h\"")]);
    for header in ["one", "two"] {
        sandbox.write("a.h", header);
        assert_eq!(
            [(); 2].map(|()| is_cached(&sandbox, "--device 0 --included a.h", "")),
            [false, true]
        );
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn options_in_the_environment_join_the_key() {
    let sandbox = sandbox();
    let is_cached_with = |name: &str, value: &str| {
        let mut command = sandbox.command(&format!("{PATCH} --device 0 --cache cache --json"));
        let output = on_driver(&mut command, sandbox.path(), "").env(name, value).output();
        Ran::from(output.unwrap()).json()["cached"] == true
    };
    assert_eq!(["1", "2"].map(|value| is_cached_with("UNRELATED", value)), [false, true]);
    for name in [
        "AMD_OCL_BUILD_OPTIONS",
        "AMD_OCL_BUILD_OPTIONS_APPEND",
        "AMD_OCL_LINK_OPTIONS",
        "CLOVER_EXTRA_BUILD_OPTIONS",
    ] {
        let values = ["-O1", "-O1", "-O2", "-include a.h", "-include a.h"];
        assert_eq!(
            values.map(|value| is_cached_with(name, value)),
            [false, true, false, false, false]
        );
    }
}

#[test]
#[ignore = "needs the OpenCL ICD loader"]
fn a_generic_object_loads_on_its_members() {
    let sandbox = sandbox();
    if !is_own_process(|command| on_driver(command, sandbox.path(), "is-gfx1103")) {
        return;
    }
    let device = Device::at(0, Scope::Present).unwrap();
    let context = Context::new(&device).unwrap();
    let load = |wanted: &str| {
        let (_, object) = objects(&fixture("hip/libtwo.so"))
            .into_iter()
            .find(|(target, _)| target == wanted)
            .unwrap();
        context.load(&device, &object, "").map(drop).map_err(|error| error.kind())
    };
    assert_eq!(load("gfx11-generic"), Ok(()));
    assert_eq!(load("gfx1030"), Err(ErrorKind::WrongTarget));
}
