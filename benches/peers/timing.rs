//! Timing whole processes.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const AMDPATCH: &str = env!("CARGO_BIN_EXE_amdpatch");
pub const OBJDUMP: &str = "llvm-objdump-22";

/// The line is split at spaces, except between single quotes.
fn command(folder: &Path, program: &str, line: &str) -> Command {
    let mut command = Command::new(program);
    for (index, part) in line.split('\'').enumerate() {
        if index % 2 == 1 {
            command.arg(part)
        } else {
            command.args(part.split_whitespace())
        };
    }
    command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Runs a program to its end, and gives the seconds that it took.
pub fn run(folder: &Path, program: &str, line: &str) -> f64 {
    run_expecting(0, folder, program, line)
}

/// The same, for a program that is to end with this status.
pub fn run_expecting(code: i32, folder: &Path, program: &str, line: &str) -> f64 {
    let start = Instant::now();
    let status = command(folder, program, line)
        .status()
        .unwrap_or_else(|error| panic!("{program}: {error}"));
    assert_eq!(status.code(), Some(code), "{program} {line}");
    start.elapsed().as_secs_f64()
}

/// Runs a command of ours, and writes what it prints to a file.
pub fn save_output(folder: &Path, line: &str, name: &str) {
    let file = File::create(folder.join(name)).unwrap();
    assert!(command(folder, AMDPATCH, line).stdout(file).status().unwrap().success(), "{line}");
}

/// The peak resident memory of a run of ours, in megabytes, from GNU time.
pub fn megabytes(folder: &Path, line: &str) -> f64 {
    run(folder, "time", &format!("-f %M -o memory.txt '{AMDPATCH}' {line}"));
    let kibibytes: f64 =
        std::fs::read_to_string(folder.join("memory.txt")).unwrap().trim().parse().unwrap();
    kibibytes * 1024.0 / 1e6
}

/// The median of each contender. They take turns, so that a change in the machine's speed hits all.
pub fn medians<const COUNT: usize>(
    rounds: usize,
    contenders: [&dyn Fn() -> f64; COUNT],
) -> [f64; COUNT] {
    let mut times = [const { Vec::new() }; COUNT];
    for _ in 0..rounds {
        for (own, contender) in times.iter_mut().zip(contenders) {
            own.push(contender());
        }
    }
    times.map(|mut own| {
        own.sort_by(f64::total_cmp);
        own[rounds / 2]
    })
}
