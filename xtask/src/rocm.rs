//! Gets rocBLAS, hipBLASLt and llama.cpp from Debian sid, to run on the stand-in of `tests/hip`.
//!
//! Sid keeps only its newest versions, so none is pinned. `target/rocm/versions` says which came.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::tools::{run, save};

const FOLDER: &str = "target/rocm";

const INSTALL: &str = "target/install";
const INSTALLED: [&str; 5] =
    ["librocblas4", "libhipblas2", "libggml0", "libggml0-backend-hip", "llama.cpp-tests"];

const SID_MOVES: &str = "Debian sid changes daily. If it has renamed or rearranged a package, \
                         update the list in xtask/src/rocm.rs";

struct Package {
    name: &'static str,
    /// Patterns for the files to unpack. Each must match some.
    files: &'static [&'static str],
}

const PACKAGES: &[Package] = &[
    // The others need a newer C library than the machine's, and so its loader too.
    Package { name: "libc6", files: &["*/x86_64-linux-gnu/l*.so.*"] },
    Package { name: "libgcc-s1", files: &["*/libgcc_s.so.*"] },
    Package { name: "libgomp1", files: &["*/libgomp.so.*"] },
    Package { name: "libstdc++6", files: &["./usr/lib/*/libstdc++.so.*"] },
    Package {
        name: "librocblas4",
        files: &[
            "*/librocblas.so.*",
            "*_fallback.dat",
            "*gfx900*",
            "*gfx906*",
            "*gfx90a*",
            "*gfx1030*",
            "*gfx1100*",
        ],
    },
    Package {
        name: "libhipblaslt1",
        files: &[
            "*/libhipblaslt.so.*",
            "*_Mapping.dat",
            "*/hipblaslt*.dat",
            "*/hipblaslt*.hsaco",
            "*gfx1150*",
        ],
    },
    Package { name: "libhipblas2", files: &["*/libhipblas.so.*"] },
    Package { name: "libggml0", files: &["*/libggml*.so.*", "*/libggml-cpu-x64.so"] },
    Package { name: "libggml0-backend-hip", files: &["*/libggml-hip.so"] },
    Package { name: "llama.cpp-tests", files: &["*/test-backend-ops"] },
];

/// rocBLAS loads these only on a GPU with 104 compute units, which the stand-in is not.
const NEVER_LOADED: &str = "*_CU104_*";

pub fn download() -> Result<()> {
    fill_once(FOLDER, |apt, root| {
        let mut versions = Vec::new();
        for package in PACKAGES {
            apt.with_package(package.name, |file| {
                versions.extend(run("dpkg-deb --show", &[&file])?);
                unpack(file, package.files, root)
            })?;
        }
        save(root.join("versions"), versions)
    })
}

/// Unpacks all of rocBLAS and llama.cpp, for the benchmark of a whole install.
pub fn download_install() -> Result<()> {
    fill_once(INSTALL, |apt, root| {
        for name in INSTALLED {
            apt.with_package(name, |file| run("dpkg-deb --extract", &[&file, &root]))?;
        }
        Ok(())
    })
}

/// Makes `folder` from an empty one that `fill` is given, unless it is there. A run that fails leaves none.
fn fill_once(folder: &str, fill: impl FnOnce(&Apt, &Path) -> Result<()>) -> Result<()> {
    if Path::new(folder).exists() {
        return Ok(());
    }
    std::fs::create_dir_all("target")?;
    let scratch = tempfile::tempdir_in(std::path::absolute("target")?)?;
    let apt = Apt::for_sid(scratch.path())?;
    let root = scratch.path().join("root");
    std::fs::create_dir(&root)?;
    fill(&apt, &root)?;
    Ok(std::fs::rename(root, folder)?)
}

fn unpack(package: &Path, patterns: &[&str], root: &Path) -> Result<()> {
    let mut inflating = Command::new("dpkg-deb")
        .arg("--fsys-tarfile")
        .arg(package)
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start dpkg-deb")?;
    let tar_status = Command::new("tar")
        .args(["--extract", "--no-same-owner", "--wildcards", "--exclude", NEVER_LOADED])
        .args(patterns)
        .current_dir(root)
        .stdin(inflating.stdout.take().context("no pipe")?)
        .status();
    let dpkg_status = inflating.wait()?;
    ensure!(tar_status?.success(), "tar could not unpack {}", patterns.join(" "));
    ensure!(dpkg_status.success(), "dpkg-deb failed: {dpkg_status}");
    Ok(())
}

/// The machine's apt, with sources and lists of its own in a folder.
struct Apt {
    folder: PathBuf,
}

impl Apt {
    fn for_sid(folder: &Path) -> Result<Self> {
        let keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
        let source = format!("deb [arch=amd64 signed-by={keyring}] {} sid main\n", mirror()?);
        save(folder.join("sources.list"), source)?;
        save(folder.join("apt.conf"), apt_configuration(folder))?;
        std::fs::create_dir_all(folder.join("lists/partial"))?;
        std::fs::create_dir(folder.join("downloads"))?;

        let apt = Self { folder: folder.to_owned() };
        apt.get(&["update", "--error-on=any"]).context("cannot read the index of Debian sid")?;
        Ok(apt)
    }

    /// Downloads a package, hands its file to `read`, and removes it.
    fn with_package<T>(&self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let context = || format!("cannot get {name}. {SID_MOVES}");
        let file = self.download(name).with_context(context)?;
        let result = read(&file).with_context(context)?;
        std::fs::remove_file(file)?;
        Ok(result)
    }

    /// Returns the package's file, which must be removed before the next download.
    fn download(&self, name: &str) -> Result<PathBuf> {
        self.get(&["download", name])?;
        let mut files = std::fs::read_dir(self.folder.join("downloads"))?;
        Ok(files.next().context("nothing was downloaded")??.path())
    }

    fn get(&self, arguments: &[&str]) -> Result<()> {
        let status = Command::new("apt-get")
            .args(["-qq", "--config-file", "../apt.conf"])
            .args(arguments)
            .current_dir(self.folder.join("downloads"))
            .status()?;
        ensure!(status.success(), "apt-get {} failed: {status}", arguments.join(" "));
        Ok(())
    }
}

/// The hooks are cleared because they act on the machine's own caches.
fn apt_configuration(folder: &Path) -> String {
    let folder = folder.display();
    format!(
        r#"
Dir::Cache "{folder}";
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "{folder}/lists";
Dir::State::status "/dev/null";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
#clear Acquire::IndexTargets::deb::DEP-11;
#clear APT::Update;
"#
    )
}

/// Where the machine gets its own release of Debian.
fn mirror() -> Result<String> {
    let listing =
        run("apt-get indextargets --no-release-info --format", &[&"$(RELEASE) $(REPO_URI)"])?;
    for line in String::from_utf8(listing)?.lines() {
        if let Some(address) = line.strip_prefix("bookworm ") {
            return Ok(address.to_owned());
        }
    }
    bail!("apt has no source for Debian 12, whose mirror would serve sid too")
}
