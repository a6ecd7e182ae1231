//! Running other programs, and saving what they make.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs `line`, split at spaces, with `paths` after it. Returns its standard output.
pub fn run(line: &str, paths: &[&dyn AsRef<OsStr>]) -> Result<Vec<u8>> {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().context("an empty command")?);
    command.args(words).args(paths).stderr(Stdio::inherit());
    let output =
        command.output().with_context(|| format!("cannot start {command:?}; is it installed?"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(output.stdout)
}

/// Writes a file, and makes its folder if that is missing.
pub fn save(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    std::fs::create_dir_all(path.parent().context("a path with no folder")?)?;
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Two lower-case digits for each byte.
pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
