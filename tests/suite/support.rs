use std::path::Path;
use std::process::{Command, Output};

use amdpatch::{Error, Instruction, Program, Rule, Rules};
use amdpatch_testkit::catalyst::{self, Device, Kernel, Layout};
use amdpatch_testkit::terascale::{BYTE_ALIGN_INT, CAYMAN_END, EVERGREEN_END, LAST, kernel, op3};
use proptest::test_runner::{Config, RngSeed};

pub fn fixture_path(name: &str) -> String {
    format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn rules(text: &str) -> Rules {
    text.parse::<Rule>().unwrap().into()
}

/// A Catalyst program with one kernel, `k`.
pub fn wrapped(device: Device, code: impl Into<Vec<u8>>) -> Vec<u8> {
    catalyst::program(device, &[Kernel::new("k", code)], &Layout::default())
}

/// A Catalyst program whose kernel is one ALU clause.
pub fn with_clause(device: Device, clause: &[u64]) -> Vec<u8> {
    wrapped(
        device,
        kernel(&[clause], if device.name == "cayman" { CAYMAN_END } else { EVERGREEN_END }),
    )
}

/// Evergreen code with one BYTE_ALIGN_INT, in its last word.
pub fn placeholder_code() -> Vec<u8> {
    kernel(&[&[op3(BYTE_ALIGN_INT, 0, [1, 2, 3]) | LAST]], EVERGREEN_END)
}

pub fn code_of(file: &[u8], name: &str) -> Vec<u8> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    object.kernels().unwrap().find(|kernel| kernel.name() == name).unwrap().code().to_vec()
}

pub fn instructions(file: &[u8]) -> Vec<Instruction> {
    let mut all = Vec::new();
    for object in Program::parse(file).unwrap().objects() {
        for kernel in object.unwrap().kernels().unwrap() {
            all.extend(kernel.instructions().unwrap());
        }
    }
    all
}

/// The error of a patch that must fail and leave its input alone.
pub fn refused(file: &[u8], rules: &Rules) -> Error {
    let mut copy = file.to_vec();
    let error = amdpatch::patch(&mut copy, rules).unwrap_err();
    assert!(copy == file, "a failed patch changed its input");
    error
}

pub fn patched(file: &[u8], rules: &Rules) -> Vec<u8> {
    let mut copy = file.to_vec();
    amdpatch::patch(&mut copy, rules).unwrap();
    copy
}

pub fn position(haystack: &[u8], needle: &[u8]) -> usize {
    haystack.windows(needle.len()).position(|window| window == needle).unwrap()
}

/// A folder to run the command in.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, bytes)| std::fs::write(sandbox.path().join(name), bytes).unwrap());
        sandbox
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The line is split at spaces, except between single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_amdpatch"));
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command.current_dir(self.path());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, status: i32, message: &str) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(message), "no `{message}` in: {}", self.stderr);
        self
    }
}
