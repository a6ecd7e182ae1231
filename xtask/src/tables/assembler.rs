//! Runs llvm-mc, which has the last word on what a GPU can do.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Result, ensure};

use super::gpu::{Gpu, Mode};

/// The bytes of each line, or `None` where llvm-mc refuses it.
pub fn assemble(gpu: &Gpu, mode: Mode, lines: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    // llvm-mc prints each label, which tells whose encoding follows.
    let mut source = String::new();
    for (index, line) in lines.iter().enumerate() {
        writeln!(source, "line{index}:\n{line}\n")?;
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, source)?;
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding"])
        .arg(format!("-mcpu={gpu}"))
        .arg(format!("-mattr={}", mode.features()))
        .arg(file.path())
        .output()?;
    let listing = format!("\n{}", String::from_utf8(output.stdout)?);
    let encodings: Vec<_> = listing.split("\nline").skip(1).map(encoding_in).collect();
    ensure!(
        encodings.len() == lines.len(),
        "llvm-mc stopped after {} of {gpu}'s {} lines",
        encodings.len(),
        lines.len()
    );
    Ok(encodings)
}

/// The bytes in a comment such as `; encoding: [0x00,0x00,0x80,0xbf]`.
fn encoding_in(listing: &str) -> Option<Vec<u8>> {
    let (_, rest) = listing.split_once("encoding: [")?;
    let (list, _) = rest.split_once(']')?;
    list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
}
