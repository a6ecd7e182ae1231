//! What a write keeps, what it refuses, and that a folder changes whole or not at all.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::support::*;

const SIGHUP: i32 = 1;
const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;
const NOBODY: u32 = 65534;
const UNPATCHED: &str = "catalyst/sha256-cypress.unpatched.bin";
const PATCHED: &str = "catalyst/sha256-cypress.bin";
const OBJECT: &str = "hsa/mix-gfx1030.o";

fn with_objects(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for name in names {
        sandbox.write(name, fixture(OBJECT));
    }
    sandbox
}

/// Every path under a folder, with the bytes of those that are files.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            all.extend(tree(&entry.path()));
        }
        let bytes = if kind.is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() };
        all.insert(entry.path(), bytes);
    }
    all
}

#[track_caller]
fn assert_changes_nothing(sandbox: &Sandbox, mut command: Command, message: &str) {
    let before = tree(sandbox.path());
    Ran::from(command.output().unwrap()).fails(2, message);
    let after = tree(sandbox.path());
    assert_eq!(Vec::from_iter(before.keys()), Vec::from_iter(after.keys()));
    assert!(before == after);
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, line: &str, message: &str) {
    assert_changes_nothing(sandbox, sandbox.command(line), message);
}

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    fs::set_permissions(sandbox.path().join(name), Permissions::from_mode(mode)).unwrap();
}

fn owner_and_mode(sandbox: &Sandbox, name: &str) -> (u32, u32, u32) {
    let metadata = sandbox.path().join(name).metadata().unwrap();
    (metadata.uid(), metadata.gid(), metadata.mode() & 0o7777)
}

/// The command as a user who is not root. Such a user may be unable to reach the build folder.
fn unprivileged(sandbox: &Sandbox, tools: &Sandbox, line: &str) -> Command {
    tools.tool(&format!("install -m 755 {} .", env!("CARGO_BIN_EXE_amdpatch")));
    set_mode(tools, "", 0o755);
    let mut command = Command::new(tools.path().join("amdpatch"));
    if owner_and_mode(tools, "").0 == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.args(line.split(' ')).current_dir(sandbox.path());
    command
}

#[test]
fn an_obstacle_in_a_folder_changes_nothing() {
    let sandbox = with_objects(&["in/a", "in/sub/b", "in/z", "out/a"]);
    let line = "retarget in --to gfx1031 -o out";
    sandbox.write("out/sub", "in the way");
    assert_refused(&sandbox, line, "cannot write out/sub/b");
    fs::remove_file(sandbox.path().join("out/sub")).unwrap();

    fs::create_dir(sandbox.path().join("out/z")).unwrap();
    assert_refused(&sandbox, line, "cannot write out/z: it is a folder");
    fs::remove_dir(sandbox.path().join("out/z")).unwrap();

    sandbox.tool("mkfifo out/z");
    assert_refused(&sandbox, line, "cannot write out/z: it is a pipe");
    fs::remove_file(sandbox.path().join("out/z")).unwrap();

    symlink("a", sandbox.path().join("out/z")).unwrap();
    assert_refused(&sandbox, line, "out/a and out/z are one file");
}

/// Only the commit finds this obstacle: it makes the folder that the last file's link leads to.
#[test]
fn a_commit_that_fails_is_undone() {
    let sandbox = with_objects(&["in/a", "in/new/deep/b", "in/z", "out/a"]);
    symlink("new", sandbox.path().join("out/z")).unwrap();
    assert_refused(&sandbox, "retarget in --to gfx1031 -o out", "cannot write out/z");
}

#[test]
fn a_subfolder_that_cannot_be_written_changes_nothing() {
    let sandbox = with_objects(&["in/a", "in/sub/b"]);
    let tools = Sandbox::with(&[]);
    for (name, mode) in [("", 0o755), ("in", 0o777), ("in/sub", 0o555)] {
        set_mode(&sandbox, name, mode);
    }
    let command = unprivileged(&sandbox, &tools, "retarget in --to gfx1031 --in-place");
    assert_changes_nothing(&sandbox, command, "cannot write in/sub/b: Permission denied");
    set_mode(&sandbox, "in/sub", 0o755);
}

#[test]
#[ignore = "needs to run as root"]
fn as_root_a_file_keeps_its_owner_and_no_copy_becomes_setuid_root() {
    let theirs = ["in/a", "one", "objects/0-gfx1030.co"];
    let sandbox = with_objects(&theirs);
    for name in theirs {
        chown(sandbox.path().join(name), Some(NOBODY), Some(NOBODY)).unwrap();
        set_mode(&sandbox, name, 0o6755);
    }
    sandbox.run("retarget in --to gfx1031 -o out").ok();
    sandbox.run("retarget one --to gfx1031 -o copy").ok();
    for name in ["out/a", "copy"] {
        assert_eq!(owner_and_mode(&sandbox, name), (0, 0, 0o755), "{name}");
    }
    sandbox.run("retarget in --to gfx1031 --in-place").ok();
    sandbox.run("retarget one --to gfx1031 --in-place").ok();
    sandbox.run("extract one -o objects").ok();
    sandbox.run(&format!("extract {} -o objects", fixture_path(OBJECT))).ok();
    for name in theirs {
        assert_eq!(owner_and_mode(&sandbox, name), (NOBODY, NOBODY, 0o6755), "{name}");
    }
}

#[test]
#[ignore = "needs to run as root"]
fn as_root_and_then_another_user_setuid_goes_with_its_owner() {
    let sandbox = with_objects(&["a"]);
    let tools = Sandbox::with(&[]);
    set_mode(&sandbox, "", 0o777);
    set_mode(&sandbox, "a", 0o6755);
    let output = unprivileged(&sandbox, &tools, "retarget a --to gfx1031 --in-place").output();
    Ran::from(output.unwrap()).fails(0, "a could not keep its owner, group");
    assert_eq!(owner_and_mode(&sandbox, "a"), (NOBODY, NOBODY, 0o755));
}

#[test]
fn a_folder_keeps_modes_and_symbolic_links() {
    let sandbox = with_objects(&["in/a", "in/b", "out/b"]);
    sandbox.write("elsewhere/a", "old");
    sandbox.write("elsewhere/object", "old");
    set_mode(&sandbox, "out/b", 0o640);
    set_mode(&sandbox, "elsewhere/object", 0o604);
    symlink("../elsewhere/a", sandbox.path().join("out/a")).unwrap();
    symlink("../elsewhere/object", sandbox.path().join("out/0-gfx1030.co")).unwrap();
    sandbox.run("retarget in --to gfx1031 -o out").ok();
    sandbox.run("extract in/a -o out").ok();
    assert_eq!(targets(&sandbox.read("elsewhere/a")), ["gfx1031"]);
    assert!(sandbox.read("elsewhere/object") == fixture(OBJECT));
    assert_eq!(owner_and_mode(&sandbox, "out/b").2, 0o640);
    assert_eq!(owner_and_mode(&sandbox, "elsewhere/object").2, 0o604);
}

/// The command, once it has read the file called `name`. Its log is no longer read, so the command
/// stops when that pipe is full.
fn started(mut command: Command, name: &str) -> (Child, impl Read + use<>) {
    let mut child = command.arg("-v").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap());
    let wanted = format!("amdpatch: read {name}:");
    assert!((&mut log).lines().any(|line| line.unwrap().starts_with(&wanted)));
    (child, log)
}

fn send(signal: i32, child: &Child) {
    let line = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

/// So many that their log overfills a pipe.
fn many_objects() -> (Sandbox, Vec<String>) {
    let names: Vec<_> = (0..600).map(|index| format!("in/{index:0200}")).collect();
    (with_objects(&names.iter().map(String::as_str).collect::<Vec<_>>()), names)
}

const MANY: &str = "retarget in --to gfx1031 --threads 1";

#[test]
fn an_interruption_leaves_no_trace() {
    let (sandbox, names) = many_objects();
    let before = tree(sandbox.path());
    for (signal, output) in
        [(SIGINT, "--in-place"), (SIGTERM, "-o out/new"), (SIGHUP, "--in-place")]
    {
        // With so few open files, most temporary files need a name.
        let inner = sandbox.after("ulimit -n 64", &format!("{MANY} {output}"));
        // The tests themselves may have been started with signals ignored.
        let mut command = Command::new("env");
        command
            .arg("--default-signal")
            .arg("sh")
            .args(inner.get_args())
            .current_dir(sandbox.path());
        let (mut child, _log) = started(command, &names[100]);
        assert!(tree(sandbox.path()).len() > before.len());
        send(signal, &child);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert!(tree(sandbox.path()) == before);
    }
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let (sandbox, names) = many_objects();
    let command = sandbox.after("trap '' HUP; ulimit -n 64", &format!("{MANY} --in-place"));
    let (mut child, mut log) = started(command, &names[100]);
    send(SIGHUP, &child);
    log.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(targets(&sandbox.read(&names[599])), ["gfx1031"]);
    assert_eq!(tree(sandbox.path()).len(), 601);
}

#[test]
fn what_a_killed_run_left_is_not_input() {
    let sandbox = with_objects(&[
        "in/a",
        "in/.amdpatch-notes.co",
        "in/.amdpatch-x1Y2z3",
        "in/.amdpatch-4aB5cD/0",
    ]);
    let report = sandbox.run("check in --to gfx1031 --json").json();
    assert_eq!(report["files"].as_array().unwrap().len(), 2);
}

#[test]
fn an_output_folder_may_be_named_through_a_missing_one() {
    let sandbox = with_objects(&["in/a", "in/in/a"]);
    sandbox.run("retarget in --to gfx1031 -o new/../out").ok();
    assert_eq!(targets(&sandbox.read("out/a")), ["gfx1031"]);
    assert!(!sandbox.path().join("new").exists());
    assert_refused(&sandbox, "retarget in --to gfx1031 -o new/..", "would change the input");
}

#[test]
fn of_two_edits_at_once_the_later_fails_whole() {
    let (sandbox, names) = many_objects();
    let (mut slow, mut log) = started(sandbox.command(&format!("{MANY} --in-place")), &names[100]);
    sandbox.run(&format!("retarget {} --to gfx1032 --in-place", names[50])).ok();
    let mut messages = String::new();
    log.read_to_string(&mut messages).unwrap();
    assert_eq!(slow.wait().unwrap().code(), Some(2));
    assert!(messages.contains("another program changed it meanwhile"));
    assert_eq!(targets(&sandbox.read(&names[50])), ["gfx1032"]);
    assert!(sandbox.read(&names[0]) == fixture(OBJECT));
    assert_eq!(tree(sandbox.path()).len(), 601);
}

#[test]
fn no_edit_that_succeeds_is_lost() {
    let rules = ["s_endpgm => s_endpgm_saved", "s_waitcnt _ => s_waitcnt 0"];
    for _ in 0..20 {
        let sandbox = with_objects(&["a"]);
        let children = rules.map(|rule| {
            let mut command = sandbox.command(&format!("patch a -e '{rule}' --in-place"));
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        });
        let mut expected = fixture(OBJECT);
        for (mut child, rule) in children.into_iter().zip(rules) {
            if child.wait().unwrap().success() {
                expected = patched(&expected, &crate::support::rules(rule));
            }
        }
        assert!(expected != fixture(OBJECT) && sandbox.read("a") == expected);
    }
}

#[test]
fn no_output_replaces_an_input_by_accident() {
    let sandbox = with_objects(&["P/in/a", "P/in/in/a", "new", "objects/0-gfx1030.co"]);
    assert_refused(&sandbox, "retarget P/in --to gfx1031 -o P", "that would change the input");
    assert_refused(&sandbox, "retarget P --to gfx1031 -o P/in", "is inside the input");
    fs::create_dir(sandbox.path().join("links")).unwrap();
    symlink("../P/in/a", sandbox.path().join("links/a")).unwrap();
    assert_refused(&sandbox, "retarget P/in --to gfx1031 -o links", "would change the input");
    assert_refused(&sandbox, "extract objects/0-gfx1030.co -o objects", "would change the input");
    assert_refused(&sandbox, "replace P/in/a --object 0 --with new -o new", "it is an input");
    sandbox.write("rules", "");
    assert_refused(
        &sandbox,
        "patch new --builtin bfi-int --rules rules -o rules",
        "it is an input",
    );
    assert_refused(&sandbox, "build rules --device 0 -o ./rules", "it is an input");

    sandbox.run("retarget P/in/in --to gfx1031 -o P").ok();
    sandbox.run("retarget P/in --to gfx1031 -o P/in/gfx1031").ok();
    sandbox.run("retarget new --to gfx1031 -o new").ok();
}

#[test]
fn an_edit_keeps_extended_attributes_and_warns_of_hard_links() {
    for input in ["in", "in/a"] {
        let sandbox = with_objects(&["in/a"]);
        let path = sandbox.path().join("in/a");
        xattr::set(&path, "user.origin", b"vendor").unwrap();
        set_mode(&sandbox, "in/a", 0o444);
        fs::hard_link(&path, sandbox.path().join("link")).unwrap();
        sandbox
            .run(&format!("retarget {input} --to gfx1031 --in-place"))
            .fails(0, "in/a had other hard links, which keep the old bytes");
        assert_eq!(xattr::get(&path, "user.origin").unwrap().unwrap(), b"vendor");
        assert_eq!(owner_and_mode(&sandbox, "in/a").2, 0o444);
        assert_eq!(targets(&sandbox.read("in/a")), ["gfx1031"]);
        assert!(sandbox.read("link") == fixture(OBJECT));
        assert_eq!(sandbox.run(&format!("retarget {input} --to gfx1032 --in-place")).stderr, "");
    }
}

#[test]
fn standard_output_gets_the_binary_alone() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED)), ("a", &fixture(OBJECT))]);
    for line in [
        "patch in --builtin bfi-int",
        "patch in --builtin bfi-int --json",
        "retarget a --to gfx1031",
        "replace a --object 0 --with a",
        &format!("prune {} --keep gfx1030", fixture_path("hip/libtwo.so")),
    ] {
        sandbox.run(&format!("{line} -o expected")).ok();
        let mut command = sandbox.command(&format!("{line} -o /dev/stdout"));
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stdout == sandbox.read("expected"), "{line}");
        assert!(!output.stderr.is_empty());

        command.stdout(File::create(sandbox.path().join("saved")).unwrap()).output().unwrap();
        assert!(sandbox.read("saved") == sandbox.read("expected"), "{line}");

        let closed = std::io::pipe().unwrap().1;
        Ran::from(command.stdout(closed).output().unwrap()).fails(2, "cannot write /dev/stdout");
    }
}

#[test]
fn a_pipe_can_be_read_but_not_changed_in_place() {
    let sandbox = Sandbox::with(&[]);
    let run = |output: &str| {
        let mut command = sandbox.command(&format!("patch /dev/stdin --builtin bfi-int {output}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A refusal closes the pipe.
        let _ = child.stdin.take().unwrap().write_all(&fixture(UNPATCHED));
        Ran::from(child.wait_with_output().unwrap())
    };
    run("--in-place").fails(2, "cannot be changed in place");
    run("-o out").ok();
    assert!(sandbox.read("out") == fixture(PATCHED));
}

#[test]
fn a_file_is_not_written_under_the_name_of_a_folder() {
    let sandbox = with_objects(&["a", "folder/b"]);
    for output in ["missing/", "missing/.", "a/", "folder"] {
        assert_refused(&sandbox, &format!("retarget a --to gfx1031 -o {output}"), "names a folder");
    }
    sandbox.run("retarget folder --to gfx1031 -o missing/").ok();
    sandbox.run("extract a -o objects/").ok();
}

#[test]
fn a_stream_with_no_end_is_refused() {
    let sandbox = with_objects(&["a"]);
    let cases = [
        ("inspect /dev/zero", "no format"),
        ("diff a /dev/zero", "no format"),
        ("replace a --object 0 --with /dev/zero --dry-run", "no format"),
        ("patch a --rules /dev/zero --dry-run", "more than 16 MiB"),
        ("build /dev/zero --device 0 -o out", "more than 16 MiB"),
    ];
    for (line, message) in cases {
        Ran::from(sandbox.after("ulimit -v 1048576", line).output().unwrap()).fails(2, message);
    }
}

#[test]
fn a_long_stream_of_a_known_format_is_read() {
    let mut file = fixture(OBJECT);
    file.resize(20 << 20, 0);
    let sandbox = Sandbox::with(&[("a", &file)]);
    let piped = "cat a | \"$0\" \"$@\"; exit";
    Ran::from(sandbox.after(piped, "retarget /dev/stdin --to gfx1031 -o out").output().unwrap())
        .ok();
    assert_eq!(sandbox.read("out").len(), file.len());
}
