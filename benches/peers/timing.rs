//! Timing whole processes, and printing a comparison.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const AMDPATCH: &str = env!("CARGO_BIN_EXE_amdpatch");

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
    let start = Instant::now();
    let status = command(folder, program, line)
        .status()
        .unwrap_or_else(|error| panic!("{program}: {error}"));
    assert!(status.success(), "{program} {line}: {status}");
    start.elapsed().as_secs_f64()
}

/// The peak resident memory of a run of ours, in megabytes, from GNU time.
pub fn megabytes(folder: &Path, line: &str) -> f64 {
    run(folder, "time", &format!("-f %M -o memory.txt '{AMDPATCH}' {line}"));
    let kibibytes: f64 =
        std::fs::read_to_string(folder.join("memory.txt")).unwrap().trim().parse().unwrap();
    kibibytes * 1024.0 / 1e6
}

/// The median of each contender. They take turns, so that a change in the machine's speed hits all.
pub fn medians(rounds: usize, contenders: &mut [&mut dyn FnMut() -> f64]) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds {
        times.iter_mut().zip(&mut *contenders).for_each(|(times, run)| times.push(run()));
    }
    times
        .iter_mut()
        .map(|times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1)
        .collect()
}

/// `needed` is how many times as fast as the peer we mean to be.
pub fn report(work: &str, ours: f64, peer: f64, needed: f64) {
    let shown = |seconds: f64| match seconds {
        ..1e-3 => format!("{:.1} us", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    };
    let ratio = peer / ours;
    let ours = shown(ours);
    let peer = shown(peer);
    let verdict = if ratio >= needed { "met" } else { "MISSED" };
    println!(
        "  {work:<44} {ours:>9}, peer {peer:>9}: {ratio:>6.2} times as fast, target {needed}, {verdict}"
    );
}
