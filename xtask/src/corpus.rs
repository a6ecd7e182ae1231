//! Gets the real program binaries that tests/corpus/samples.jsonl lists.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::tools::{hexadecimal, run, save};

pub fn unpack(clones: &Path) -> Result<()> {
    for line in std::fs::read_to_string("tests/corpus/samples.jsonl")?.lines() {
        unpack_sample(clones, &serde_json::from_str(line)?)?;
    }
    unpack_aiter(clones)
}

/// Saves one file under the name of its hash.
fn unpack_sample(clones: &Path, sample: &Value) -> Result<()> {
    let repository = field(sample, "repo")?;
    let commit = field(sample, "commit")?;
    let path = field(sample, "path")?;
    let expected_hash = field(sample, "sha256")?;

    let clone = find_or_clone(clones, repository)?;
    let bytes = run("git --git-dir", &[&clone, &"show", &format!("{commit}:{path}")])?;
    let hash = hexadecimal(&Sha256::digest(&bytes));
    ensure!(hash == expected_hash, "{path} of {repository} has changed");
    save(Path::new("target/corpus").join(hash), bytes)
}

fn field<'a>(sample: &'a Value, key: &str) -> Result<&'a str> {
    sample[key].as_str().with_context(|| format!("a sample has no {key}"))
}

/// All of AITER's code objects, at the release that tests/corpus/aiter-gfx90a.tsv is of.
fn unpack_aiter(clones: &Path) -> Result<()> {
    const V0_1_17: &str = "32214c295ea2eec1055bdb3467d2eee7289257be";
    const ARCHIVE: &str = "target/aiter/hsa.tar";
    std::fs::create_dir_all("target/aiter")?;
    let clone = find_or_clone(clones, "ROCm/aiter")?;
    run("git --git-dir", &[&clone, &"archive", &format!("--output={ARCHIVE}"), &V0_1_17, &"hsa"])?;
    run(&format!("tar --extract --file {ARCHIVE} --directory target/aiter"), &[])?;
    Ok(std::fs::remove_file(ARCHIVE)?)
}

/// The git directory of a GitHub repository.
fn find_or_clone(clones: &Path, repository: &str) -> Result<PathBuf> {
    let clone = clones.join(repository.replace('/', "+"));
    if !clone.exists() {
        let address = format!("https://github.com/{repository}");
        run("git clone --bare --filter=blob:none", &[&address, &clone])?;
    }
    Ok(clone)
}
