//! The exit status, whatever becomes of the report; and JSON that is too long to hold.

use std::fs::File;
use std::process::Stdio;

use amdpatch_testkit::elf::{Symbol, Writer};

use crate::support::*;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("lib", &fixture("hip/libtwo.so")),
        ("a", &fixture("hsa/mix-gfx1030.o")),
        ("old", &fixture("catalyst/sha256-cypress.unpatched.bin")),
        ("new", &fixture("catalyst/sha256-cypress.bin")),
    ]);
    sandbox.write("folder/a", fixture("hsa/mix-gfx1030.o"));
    sandbox
}

/// A pipe whose reader has gone, as `head` does.
fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn full_disk() -> Stdio {
    File::create("/dev/full").unwrap().into()
}

#[test]
fn the_status_does_not_depend_on_the_report() {
    let cases = [
        ("check a --to gfx900", 1),
        ("check a --to gfx1031", 0),
        ("check folder --to gfx900", 1),
        ("retarget folder --to gfx900 -o out", 1),
        ("retarget folder --to gfx1031 -o out", 0),
        ("retarget a --to gfx1031 -o out", 0),
        ("diff old new", 1),
        ("diff old old", 0),
        ("grep s_sleep a --count", 1),
        ("grep s_sleep a folder --count", 1),
        ("grep s_endpgm a folder", 0),
        ("grep s_endpgm a missing", 2),
        ("patch new --builtin bfi-int -o out", 1),
        ("patch old --builtin bfi-int -o out", 0),
        ("patch old --builtin bfi-int --dry-run", 0),
        ("prune lib --keep gfx1030 -o out", 0),
        ("replace a --object 0 --with a -o out", 0),
        ("extract lib -o out", 0),
    ];
    for (line, status) in cases {
        for form in ["", "--json"] {
            for stdout in [closed_pipe, full_disk, Stdio::null] {
                let sandbox = sandbox();
                let mut command = sandbox.command(&format!("{line} {form}"));
                let ran = Ran::from(command.stdout(stdout()).output().unwrap());
                assert_eq!(ran.status, Some(status), "{line} {form}: {}", ran.stderr);
                let is_written = sandbox.path().join("out").exists();
                assert_eq!(is_written, status == 0 && line.ends_with("-o out"), "{line} {form}");
            }
        }
    }
}

#[test]
fn a_lost_report_is_a_warning_and_a_lost_listing_is_an_error() {
    let sandbox = sandbox();
    let run = |line, stdout| Ran::from(sandbox.command(line).stdout(stdout).output().unwrap());
    run("extract lib -o out", full_disk()).fails(0, "the report could not be printed");
    assert_eq!(run("extract lib -o out", closed_pipe()).stderr, "");
    for line in ["disasm a", "disasm a --json", "inspect a", "builtins", "generate bash"] {
        run(line, full_disk()).fails(2, "cannot write to standard output");
        let ran = run(line, closed_pipe());
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""), "{line}");
    }
}

/// A gfx900 object with 600 functions, each of which has `word` 1,000 times between moves.
fn repeating(word: u32) -> Vec<u8> {
    const S_MOV_B32: u32 = 0xbe80_0001;
    const S_ENDPGM: u32 = 0xbf81_0000;
    let mut words = [word, S_MOV_B32].repeat(1000);
    words.push(S_ENDPGM);
    let function: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut writer = Writer::new(true);
    let section = writer.code(&function.repeat(600));
    let size = function.len();
    let symbol =
        |index| Symbol { name: format!("f{index}").into(), section, value: index * size, size };
    writer.symbols(&(0..600).map(symbol).collect::<Vec<_>>());
    writer.finish(64, 224, 0x2c)
}

#[test]
fn json_with_600000_results_fits_in_the_memory_of_text() {
    const S_NOP: u32 = 0xbf80_0000;
    const S_SLEEP: u32 = 0xbf8e_0000;
    let sandbox = Sandbox::with(&[("a", &repeating(S_NOP)), ("b", &repeating(S_SLEEP))]);
    let cases = [
        ("grep s_nop a", 0, "\"address\""),
        ("diff a b", 1, "\"before\""),
        ("patch a -e 's_nop => s_sleep' --dry-run", 0, "\"address\""),
    ];
    for (line, status, key) in cases {
        let line = format!("{line} --json --threads 1");
        let ran = Ran::from(sandbox.after("ulimit -v 524288", &line).output().unwrap());
        assert_eq!(ran.status, Some(status), "{line}: {}", ran.stderr);
        assert_eq!(ran.stdout.matches(key).count(), 600_000, "{line}");
        assert!(ran.stdout.ends_with("\n}\n"));
    }
}
