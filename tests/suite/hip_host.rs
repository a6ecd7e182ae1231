//! Runs a program on the libraries of `cargo xtask rocm` and the stand-in HIP runtime of
//! `tests/hip`, which hands each launch to `amdpatch run`.

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::Ran;

pub const ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/rocm");
pub const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const AMDPATCH: &str = env!("CARGO_BIN_EXE_amdpatch");

/// Holds a log of launches for each test, and the folder of each job that failed.
const RESULTS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/rocm");

/// What `tests/hip` builds.
pub struct StandIn {
    runtime: PathBuf,
    pub call_gemm: PathBuf,
    pub call_matmul: PathBuf,
}

/// Built here, since Cargo does not build the programs of a dev-dependency.
pub static STAND_IN: LazyLock<StandIn> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--package", "amdpatch-test-hip", "--message-format=json"]);
    let messages = Ran::from(cargo.output().unwrap()).ok();
    StandIn {
        runtime: artifact(&messages, "amdpatch_test_hip"),
        call_gemm: artifact(&messages, "call-gemm"),
        call_matmul: artifact(&messages, "call-matmul"),
    }
});

fn artifact(messages: &str, name: &str) -> PathBuf {
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        if message["reason"] == "compiler-artifact" && message["target"]["name"] == name {
            return message["filenames"][0].as_str().unwrap().into();
        }
    }
    panic!("Cargo did not build {name}");
}

/// A machine with one GPU.
pub struct Host {
    /// Only code for this GPU, or for its generic target, loads.
    pub gpu: String,
    /// The name that the libraries are told. They choose files and shape launches by it.
    pub reported_gpu: String,
    /// Searched in order, so a folder in front needs only the libraries that it replaces. The
    /// first that has a folder `rocblas` supplies all of Tensile's files, from its `library`.
    pub library_folders: Vec<PathBuf>,
    pub command: PathBuf,
    log: PathBuf,
}

impl Host {
    /// Starts the calling test's log afresh.
    pub fn new(gpu: &str) -> Self {
        assert!(Path::new(ROCM).exists(), "run `cargo xtask rocm` first");
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let log = Path::new(RESULTS).join(format!("{test}-{gpu}.jsonl"));
        std::fs::create_dir_all(RESULTS).unwrap();
        std::fs::write(&log, "").unwrap();
        Self {
            gpu: gpu.to_owned(),
            reported_gpu: gpu.to_owned(),
            library_folders: vec![Path::new(ROCM).join(LIBRARIES)],
            command: AMDPATCH.into(),
            log,
        }
    }

    /// Replaces `amdpatch run` with a line of shell, in a script that is written to `folder`.
    pub fn replace_run(&mut self, folder: &Path, line: &str) {
        let script = format!(
            "#!/bin/sh\nif [ \"$1\" = run ]; then {line}; else exec '{AMDPATCH}' \"$@\"; fi\n"
        );
        self.command = folder.join("amdpatch");
        std::fs::write(&self.command, script).unwrap();
        std::fs::set_permissions(&self.command, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// A line of JSON for each launch of the calling test so far.
    pub fn launches(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn tensile_folder(&self) -> PathBuf {
        find(&self.library_file("rocblas"), "library").unwrap()
    }

    /// The first file or folder of this name, at any depth of the library folders.
    pub fn library_file(&self, name: &str) -> PathBuf {
        let found = self.library_folders.iter().find_map(|folder| find(folder, name));
        found.unwrap_or_else(|| panic!("there is no {name}\n{}", versions()))
    }
}

/// A program of Debian's packages.
pub fn packaged_program(name: &str) -> PathBuf {
    find(Path::new(ROCM), name).unwrap_or_else(|| panic!("there is no {name}\n{}", versions()))
}

fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    if folder.join(name).exists() {
        return Some(folder.join(name));
    }
    // A file has no entries.
    let mut entries = std::fs::read_dir(folder).ok()?;
    entries.find_map(|entry| find(&entry.unwrap().path(), name))
}

/// For the message of a failure, which a new version may have caused.
pub fn versions() -> String {
    let versions = std::fs::read_to_string(Path::new(ROCM).join("versions")).unwrap();
    format!("These packages came from Debian sid, and are not pinned:\n{versions}")
}

/// A GPU's name with the features that it has by default, unless it states its own.
fn with_features(gpu: &str) -> String {
    let features = match gpu {
        _ if gpu.contains(':') => "",
        "gfx906" | "gfx908" | "gfx90a" | "gfx942" | "gfx950" => ":sramecc+:xnack-",
        _ if gpu.starts_with("gfx9") || gpu.starts_with("gfx101") => ":xnack-",
        _ => "",
    };
    format!("{gpu}{features}")
}

/// One run of a program on a host, in a folder of its own.
pub struct Job<'a> {
    host: &'a Host,
    folder: TempDir,
}

impl<'a> Job<'a> {
    pub fn new(host: &'a Host) -> Self {
        let job = Self { host, folder: TempDir::with_prefix_in("job-", RESULTS).unwrap() };
        job.link("libamdhip64.so.6", &STAND_IN.runtime);
        job.link("libroctx64.so.4", &STAND_IN.runtime);
        job
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn link(&self, name: &str, target: &Path) {
        symlink(target, self.path(name)).unwrap();
    }

    /// Sid's loader, which takes a program and its arguments. Unlike `LD_LIBRARY_PATH`, its search
    /// path does not reach the program's children, which need the machine's own C library.
    pub fn loader(&self) -> Command {
        let host = self.host;
        let mut search = vec![self.folder.path().to_owned()];
        search.extend_from_slice(&host.library_folders);
        let mut command = Command::new(host.library_file("ld-linux-x86-64.so.2"));
        command.arg("--library-path").arg(std::env::join_paths(search).unwrap());
        command.current_dir(self.folder.path());
        command.env("TEST_HIP_COMMAND", &host.command);
        command.env("TEST_HIP_GPU", with_features(&host.gpu));
        command.env("TEST_HIP_REPORTED_GPU", with_features(&host.reported_gpu));
        command.env("TEST_HIP_FOLDER", self.folder.path());
        command.env("ROCBLAS_TENSILE_LIBPATH", host.tensile_folder());
        // The workspace is passed to each launch, and would be 32 MiB.
        command.env("ROCBLAS_DEVICE_MEMORY_SIZE", (1 << 20).to_string());
        command
    }

    /// Runs a command from `loader`, and returns its standard output if it succeeds.
    pub fn run(&self, command: &mut Command) -> Result<String, String> {
        let output = command.output().unwrap();
        let mut log = std::fs::File::options().append(true).open(&self.host.log).unwrap();
        log.write_all(self.launches().as_bytes()).unwrap();

        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            return Ok(printed);
        }
        let mut message = format!("{}\n{printed}", output.status);
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if !is_routine(line) {
                message += &format!("{line}\n");
            }
        }
        Err(message)
    }

    /// A line of JSON for each launch.
    fn launches(&self) -> String {
        std::fs::read_to_string(self.path("launches.jsonl")).unwrap_or_default()
    }

    pub fn expect_launches(&self, least: usize) -> Result<(), String> {
        let count = self.launches().lines().count();
        if count < least { Err(format!("only {count} kernels were launched")) } else { Ok(()) }
    }
}

/// The loader says the first because the stand-in's symbols have no versions.
fn is_routine(line: &str) -> bool {
    line.contains("no version information available") || line.contains("failed to enumerate")
}

/// Collects failures, so that one run of a test shows them all.
#[derive(Default)]
pub struct Failures(String);

impl Failures {
    /// Keeps the job's folder, in which the launch that failed can be repeated.
    pub fn add(&mut self, case: &str, problem: &str, job: Job<'_>) {
        let folder = job.folder.keep();
        self.0 += &format!("{case}, in {}: {problem}\n\n", folder.display());
    }

    #[track_caller]
    pub fn assert_none(self) {
        assert!(self.0.is_empty(), "{}{}", self.0, versions());
    }
}
