//! Gets real ROCm libraries from their packages.

use std::path::Path;

use anyhow::{Context, Result};

use crate::tools::run;

const PIP: &str = "python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --python-version 3.12";
const DEBIAN_FOLDER: &str = "usr/lib/x86_64-linux-gnu";

pub fn download(large: bool) -> Result<()> {
    let bitsandbytes = |platform: &str| format!("{PIP} --platform {platform} bitsandbytes==0.50.2");
    unpack("apt-get download -qq librocrand1=5.3.3-4", DEBIAN_FOLDER, &["librocrand.so.1.1"])?;
    unpack(
        &bitsandbytes("manylinux_2_24_x86_64"),
        "bitsandbytes",
        &["libbitsandbytes_rocm64.so", "libbitsandbytes_rocm715.so", "libbitsandbytes_cuda130.so"],
    )?;
    unpack(&bitsandbytes("win_amd64"), "bitsandbytes", &["libbitsandbytes_rocm715.dll"])?;
    if large {
        unpack(
            "apt-get download -qq librocsparse0=5.3.0+dfsg-2",
            DEBIAN_FOLDER,
            &["librocsparse.so.0.1"],
        )?;
        unpack(
            &format!("{PIP} --platform manylinux_2_27_x86_64 jax-rocm7-pjrt==0.12.0"),
            "jax_plugins/xla_rocm7",
            &["xla_rocm_plugin.so"],
        )?;
    }
    Ok(())
}

/// `download` leaves one package in its working directory, and `files` are in `folder` of it.
fn unpack(download: &str, folder: &str, files: &[&str]) -> Result<()> {
    let libraries = Path::new("target/libraries");
    if files.iter().all(|file| libraries.join(file).exists()) {
        return Ok(());
    }
    std::fs::create_dir_all(libraries)?;
    let scratch = tempfile::tempdir_in(libraries)?;
    run(
        &format!(
            "env -C target/libraries/{} {download}",
            scratch.path().file_name().context("no name")?.display()
        ),
        &[],
    )?;
    let package = std::fs::read_dir(&scratch)?.next().context("nothing was downloaded")??.path();
    let extract = if package.extension().is_some_and(|extension| extension == "deb") {
        "dpkg-deb --extract"
    } else {
        "python3 -m zipfile --extract"
    };
    run(extract, &[&package, &scratch.path()])?;
    files.iter().try_for_each(|file| {
        Ok(std::fs::rename(scratch.path().join(folder).join(file), libraries.join(file))?)
    })
}
