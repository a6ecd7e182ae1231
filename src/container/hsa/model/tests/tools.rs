//! Running LLVM.

use std::fs;
use std::process::Command;

/// Runs `command` on a file with these bytes. In it, `IN` and `OUT` stand for paths. The result is what it
/// writes to `OUT`, or else what it prints. A warning fails the test.
pub(super) fn run(command: &str, input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("IN"), input).unwrap();
    let mut words = command.split_whitespace();
    let mut process = Command::new(words.next().unwrap());
    let output = process.args(words).current_dir(&folder).output().expect(command);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command}:\n{errors}");
    fs::read(folder.path().join("OUT")).unwrap_or(output.stdout)
}

pub(super) fn text(command: &str, input: &[u8]) -> String {
    String::from_utf8(run(command, input)).unwrap()
}

pub(super) fn assemble(source: &str, gpu: &str) -> Vec<u8> {
    let command =
        format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={gpu} -filetype=obj IN -o OUT");
    run(&command, source.as_bytes())
}

pub(super) fn link(object: &[u8], flags: &str) -> Vec<u8> {
    run(&format!("ld.lld-22 -shared {flags} IN -o OUT"), object)
}

/// Fails unless two objects have the same bytes. It names the first line that llvm-readelf prints
/// differently, if there is one.
#[track_caller]
pub(super) fn assert_same(ours: &[u8], theirs: &[u8], case: &str) {
    if ours == theirs {
        return;
    }
    const EVERYTHING: &str = "llvm-readelf-22 --all --wide IN";
    assert_same_lines(&text(EVERYTHING, ours), &text(EVERYTHING, theirs), case);
    let offset = ours.iter().zip(theirs).position(|(one, other)| one != other);
    panic!("{case}: the bytes differ at {offset:#x?}, of {} and {}", ours.len(), theirs.len());
}

#[track_caller]
pub(super) fn assert_same_lines(ours: &str, theirs: &str, case: &str) {
    for (our_line, their_line) in ours.lines().zip(theirs.lines()) {
        assert_eq!(our_line, their_line, "{case}");
    }
    assert_eq!(ours.lines().count(), theirs.lines().count(), "{case}");
}
