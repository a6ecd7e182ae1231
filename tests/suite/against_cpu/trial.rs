//! Compiles one source for the CPU and for some GPUs, runs it on each, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use amdpatch::emulate::{Argument, Launch};
use amdpatch::{Kernel, Op, Program};

use super::build::{Build, COMMON_FLAGS, CPU_FLAGS};
use super::expected::{Expected, Extra};
use super::input::input;
use crate::lowering::translated;
use crate::support::Ran;

/// As in include/types.h.
const MEMORY_BYTES: usize = 1 << 17;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/against_cpu");

/// What ran, and what went wrong.
#[derive(Default)]
pub struct Outcome {
    pub failures: Vec<String>,
    pub ops: BTreeSet<Op>,
    pub launches: usize,
    pub results: usize,
    pub instructions: u64,
    /// The kernels that the source's conditions left out of every build.
    pub unused: BTreeSet<String>,
}

impl Outcome {
    pub fn add(&mut self, other: Self) {
        self.failures.extend(other.failures);
        self.ops.extend(other.ops);
        self.launches += other.launches;
        self.results += other.results;
        self.instructions += other.instructions;
        self.unused.extend(other.unused);
    }

    #[track_caller]
    pub fn assert_passed(&self) {
        let Self { launches, instructions, results, .. } = self;
        println!("{launches} launches, {instructions} instructions, {results} results");
        assert!(self.failures.is_empty(), "{}", self.failures.join("\n"));
        assert!(self.launches > 0);
    }
}

struct Trial<'a> {
    folder: &'a Path,
    input: Vec<u8>,
    outcome: Outcome,
}

/// After a failure the files stay in target/tmp.
pub fn check(name: &str, source: &str, builds: &[Build], seed: u64) -> Outcome {
    let prefix = format!("against-cpu-{name}-");
    let folder = tempfile::TempDir::with_prefix_in(prefix, env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut outcome = run(folder.path(), source, builds, seed);
    if !outcome.failures.is_empty() {
        outcome.failures.insert(0, format!("{name}, kept in {}:", folder.keep().display()));
    }
    outcome
}

/// `seed` chooses the input.
pub fn run(folder: &Path, source: &str, builds: &[Build], seed: u64) -> Outcome {
    let mut trial = Trial { folder, input: input(seed), outcome: Outcome::default() };
    std::fs::write(trial.folder.join("source.cpp"), source).unwrap();
    std::fs::write(trial.folder.join("input.bin"), &trial.input).unwrap();

    // The CPU runs once for each wave size only if the source asks for that size.
    let flag_for = |build: &Build| {
        if source.contains("WAVE") {
            format!("-DWAVE={}", build.target.wave)
        } else {
            String::new()
        }
    };
    let mut answers = BTreeMap::new();
    for flag in builds.iter().map(flag_for) {
        answers.entry(flag).or_insert_with_key(|flag| trial.run_on_cpu(flag));
    }
    for (index, build) in builds.iter().enumerate() {
        let flag = flag_for(build);
        trial.run_on_gpu(index, build, &flag, &answers[&flag]);
    }
    trial.outcome
}

impl Trial<'_> {
    fn compile(&self, flags: &str, output: &str) -> Result<PathBuf, String> {
        let mut command = Command::new("clang-22");
        command.args(["source.cpp", "-o", output, &format!("-I{FOLDER}/include")]);
        command.args(COMMON_FLAGS.split_whitespace()).args(flags.split_whitespace());
        let ran = Ran::from(command.current_dir(self.folder).output().unwrap());
        if ran.status == Some(0) { Ok(self.folder.join(output)) } else { Err(ran.stderr) }
    }

    fn run_on_cpu(&mut self, wave_flag: &str) -> Vec<Expected> {
        let program = self.compile(&format!("{wave_flag} {CPU_FLAGS}"), "cpu");
        let program = program.unwrap_or_else(|errors| panic!("{errors}"));
        let ran = Ran::from(Command::new(program).current_dir(self.folder).output().unwrap());
        let kernels: Vec<_> =
            ran.ok().lines().map(|line| Expected::read(self.folder, line)).collect();
        self.outcome.unused.extend(kernels.iter().map(|kernel| kernel.name.clone()));
        kernels
    }

    fn run_on_gpu(&mut self, index: usize, build: &Build, wave_flag: &str, answers: &[Expected]) {
        let file = format!("{index}.co");
        let bytes = match self.compile(&format!("{wave_flag} {}", build.all_flags()), &file) {
            Ok(path) => std::fs::read(path).unwrap(),
            Err(errors) => return self.outcome.failures.push(format!("{build}: {errors}")),
        };
        let bytes = match build.moved_to.map(|gpu| translated(&bytes, gpu)) {
            Some(Ok(moved)) => moved,
            Some(Err(problem)) => return self.outcome.failures.push(format!("{build}: {problem}")),
            None => bytes,
        };
        let program = Program::parse(&bytes).unwrap();
        let object = program.objects().next().unwrap().unwrap();
        for kernel in object.kernels().unwrap() {
            if kernel.is_helper() {
                continue;
            }
            let name = kernel.name();
            let expected = answers.iter().find(|expected| name == expected.name.as_str()).unwrap();
            self.outcome.unused.remove(&expected.name);
            for difference in self.launch(kernel, expected) {
                let row = expected.row_length;
                self.outcome
                    .failures
                    .push(format!("{file} ({build}), {name} (rows of {row}): {difference}"));
            }
        }
    }

    /// Returns the differences.
    fn launch(&mut self, kernel: Kernel<'_>, expected: &Expected) -> Vec<String> {
        let mut output = vec![0; expected.output_size()];
        let mut memory = vec![0; MEMORY_BYTES];
        let row_length = expected.row_length.to_le_bytes();
        let mut arguments = vec![
            Argument::Buffer(&mut output),
            Argument::Input(&self.input),
            Argument::Buffer(&mut memory),
            Argument::Value(&row_length),
        ];
        for extra in &expected.extras {
            arguments.push(match extra {
                Extra::Value(bytes) => Argument::Value(bytes),
                Extra::Lds(size) => Argument::Lds(*size),
            });
        }
        let launch = Launch::new(kernel, expected.grid, expected.group).lds(expected.dynamic_lds);
        let summary = match launch.run(&mut arguments) {
            Ok(summary) => summary,
            Err(error) => return vec![error.to_string()],
        };
        self.outcome.ops.extend(summary.ops());
        self.outcome.launches += 1;
        self.outcome.results += expected.count();
        self.outcome.instructions += summary.instructions();
        expected.differences(&output)
    }
}
