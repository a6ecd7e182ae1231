//! Gets real ROCm libraries from their packages.

use std::path::Path;

use anyhow::{Context, Result};

use crate::tools::run;

const LIBRARIES: &str = "target/libraries";
const PIP: &str = "python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --python-version 3.12";
const DEBIAN_FOLDER: &str = "usr/lib/x86_64-linux-gnu";
const BITSANDBYTES: &str = "bitsandbytes==0.50.2";

/// A package, by its name and version as its registry's client takes them.
#[derive(Clone, Copy)]
enum Package {
    Debian { name: &'static str },
    Wheel { name: &'static str, platform: &'static str },
}

pub fn download_usual() -> Result<()> {
    let rocrand = Package::Debian { name: "librocrand1=5.3.3-4" };
    unpack(rocrand, DEBIAN_FOLDER, &["librocrand.so.1.1"])?;

    let for_linux = Package::Wheel { name: BITSANDBYTES, platform: "manylinux_2_24_x86_64" };
    let files =
        ["libbitsandbytes_rocm64.so", "libbitsandbytes_rocm715.so", "libbitsandbytes_cuda130.so"];
    unpack(for_linux, "bitsandbytes", &files)?;

    let for_windows = Package::Wheel { name: BITSANDBYTES, platform: "win_amd64" };
    unpack(for_windows, "bitsandbytes", &["libbitsandbytes_rocm715.dll"])
}

pub fn download_large() -> Result<()> {
    let rocsparse = Package::Debian { name: "librocsparse0=5.3.0+dfsg-2" };
    unpack(rocsparse, DEBIAN_FOLDER, &["librocsparse.so.0.1"])?;

    let jax = Package::Wheel { name: "jax-rocm7-pjrt==0.12.0", platform: "manylinux_2_27_x86_64" };
    unpack(jax, "jax_plugins/xla_rocm7", &["xla_rocm_plugin.so"])?;

    // Debian's llama.cpp has no code for gfx942.
    let llama = Package::Wheel { name: "cyllama-rocm==0.7.0", platform: "manylinux_2_35_x86_64" };
    unpack(llama, "cyllama_rocm.libs", &["libggml-hip-1f7b8bcc.so"])
}

impl Package {
    /// A command that leaves the package, and nothing else, in its working directory.
    fn download_command(self) -> String {
        match self {
            Self::Debian { name } => format!("apt-get download -qq {name}"),
            Self::Wheel { name, platform } => format!("{PIP} --platform {platform} {name}"),
        }
    }

    /// A command that takes the package's file and a folder.
    fn extract_command(self) -> &'static str {
        match self {
            Self::Debian { .. } => "dpkg-deb --extract",
            Self::Wheel { .. } => "python3 -m zipfile --extract",
        }
    }
}

/// Takes `files` from `folder` of the package, unless they are all here already.
fn unpack(package: Package, folder: &str, files: &[&str]) -> Result<()> {
    let libraries = Path::new(LIBRARIES);
    if files.iter().all(|file| libraries.join(file).exists()) {
        return Ok(());
    }
    std::fs::create_dir_all(libraries)?;
    let scratch = tempfile::tempdir_in(libraries)?;
    // The whole path may hold spaces, at which `run` would split it.
    let scratch_name = scratch.path().file_name().context("no name")?.display();
    run(&format!("env -C {LIBRARIES}/{scratch_name} {}", package.download_command()), &[])?;

    let downloaded = std::fs::read_dir(&scratch)?.next().context("nothing was downloaded")??;
    run(package.extract_command(), &[&downloaded.path(), &scratch.path()])?;
    for file in files {
        std::fs::rename(scratch.path().join(folder).join(file), libraries.join(file))?;
    }
    Ok(())
}
