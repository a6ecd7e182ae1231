//! What many tests share: fixtures, small programs, and a folder to run the command in.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::ptr::{null, null_mut};

use amdpatch::{Error, Instruction, Program, Rule, Rules, opencl};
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

/// What the first kernel asks for.
pub fn resources_of(file: &[u8]) -> amdpatch::Resources {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    object.kernels().unwrap().next().unwrap().resources().unwrap()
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
        for (name, bytes) in files {
            sandbox.write(name, bytes);
        }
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

    /// The command, started by a shell that has run `setup`.
    pub fn after(&self, setup: &str, line: &str) -> Command {
        let inner = self.command(line);
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("{setup}; exec \"$0\" \"$@\""));
        command.arg(inner.get_program()).args(inner.get_args()).current_dir(self.path());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    /// Runs another program, which must succeed without a warning. The line is split at spaces.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let ran = Ran::from(
            Command::new(words.next().unwrap())
                .args(words)
                .current_dir(self.path())
                .output()
                .unwrap(),
        );
        assert_eq!(ran.stderr, "", "{line}");
        ran.ok()
    }

    /// What is under a folder, by paths from there.
    pub fn tree(&self, folder: &str) -> BTreeMap<String, Node> {
        let mut all = BTreeMap::new();
        let mut folders = vec![String::new()];
        while let Some(inner) = folders.pop() {
            for entry in std::fs::read_dir(self.path().join(folder).join(&inner)).unwrap() {
                let entry = entry.unwrap();
                let name = format!("{inner}{}", entry.file_name().to_str().unwrap());
                let kind = entry.file_type().unwrap();
                let permissions = entry.metadata().unwrap().permissions();
                let node = if kind.is_dir() {
                    folders.push(format!("{name}/"));
                    Node::Folder(permissions)
                } else if kind.is_symlink() {
                    Node::Link(std::fs::read_link(entry.path()).unwrap())
                } else {
                    Node::File(std::fs::read(entry.path()).unwrap(), permissions)
                };
                all.insert(name, node);
            }
        }
        all
    }

    /// The paths of the files and links under a folder, from there.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let mut tree = self.tree(folder);
        tree.retain(|_, node| !matches!(node, Node::Folder(_)));
        tree.into_keys().collect()
    }

    /// Runs a command that must fail, and leave every file as it was.
    #[track_caller]
    pub fn refuses(&self, line: &str, status: i32, message: &str) -> Ran {
        let before = self.tree("");
        let ran = self.run(line).fails(status, message);
        assert!(self.tree("") == before, "`{line}` changed something");
        ran
    }
}

#[derive(PartialEq)]
pub enum Node {
    File(Vec<u8>, Permissions),
    Folder(Permissions),
    Link(PathBuf),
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

/// Whether this is the process to run a test in. A driver is chosen by the environment that a
/// process starts with, so the first call starts the calling test again, with `prepare`'s
/// environment, and fails if that does.
pub fn is_own_process(prepare: impl FnOnce(&mut Command) -> &mut Command) -> bool {
    if std::env::var_os("AMDPATCH_TEST_CHILD").is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--include-ignored", std::thread::current().name().unwrap()]);
    let ran = Ran::from(prepare(command.env("AMDPATCH_TEST_CHILD", "1")).output().unwrap());
    assert!(ran.stdout.contains("test result: ok. 1 passed"), "{}{}", ran.stdout, ran.stderr);
    false
}

/// A program built from source with plain OpenCL, for `built` of the devices of a new context.
#[allow(unsafe_code)]
pub fn built_elsewhere(
    all: &[opencl::Device],
    built: &[&opencl::Device],
    source: &str,
    options: &CStr,
) -> opencl::Program {
    let all: Vec<_> = all.iter().map(opencl::Device::as_raw).collect();
    let built: Vec<_> = built.iter().map(|device| device.as_raw()).collect();
    let context = cl3::context::create_context(&all, null(), None, null_mut()).unwrap();
    let raw = cl3::program::create_program_with_source(context, &[source]).unwrap();
    if !built.is_empty() {
        cl3::program::build_program(raw, &built, options, None, null_mut()).unwrap();
    }
    // SAFETY: both handles were made above, and are released once.
    unsafe {
        let program = opencl::Program::from_raw(raw).unwrap();
        cl3::program::release_program(raw).and(cl3::context::release_context(context)).unwrap();
        program
    }
}

/// The target and bytes of each object, with every hash checked.
pub fn objects(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut options = amdpatch::ReadOptions::default();
    options.checks_hashes = true;
    let program = Program::parse_with(file, &options).unwrap();
    program
        .map_objects(|object| Ok((object.target().unwrap().to_string(), object.bytes().to_vec())))
        .unwrap()
}

pub fn targets(file: &[u8]) -> Vec<String> {
    objects(file).into_iter().map(|(target, _)| target).collect()
}

/// The first error in reading all that a file holds.
pub fn read_error(file: &[u8]) -> Error {
    let read = |object: &amdpatch::Object<'_>| {
        object.kernels()?.try_for_each(|kernel| kernel.resources().map(drop))
    };
    Program::parse(file).and_then(|program| program.map_objects(read)).unwrap_err()
}

pub fn with_bytes_at(file: &[u8], at: usize, new: &[u8]) -> Vec<u8> {
    [&file[..at], new, &file[at + new.len()..]].concat()
}

pub fn written(output: &amdpatch::Rewritten<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    output.write_to(&mut bytes).unwrap();
    assert_eq!(bytes.len() as u64, output.size());
    bytes
}

pub fn pruned(file: &[u8], keep: &[&str]) -> Result<Vec<u8>, Error> {
    let keep: Vec<_> = keep.iter().map(|name| name.parse().unwrap()).collect();
    Ok(written(amdpatch::prune(&Program::parse(file)?, &keep)?.output()))
}

pub fn replaced(file: &[u8], index: usize, new: &[u8]) -> Result<Vec<u8>, Error> {
    Ok(written(&amdpatch::replace(&Program::parse(file)?, index, new)?))
}

pub fn library_path(name: &str) -> String {
    format!("{}/target/libraries/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn library(name: &str) -> Vec<u8> {
    std::fs::read(library_path(name)).expect("run `cargo xtask libraries` first")
}
