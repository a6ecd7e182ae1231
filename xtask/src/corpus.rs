//! Gets the real program binaries that tests/corpus/samples.jsonl lists.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::tools::{run, save};

pub fn unpack(clones: &Path) -> Result<()> {
    for line in std::fs::read_to_string("tests/corpus/samples.jsonl")?.lines() {
        let sample: Value = serde_json::from_str(line)?;
        let text =
            |key: &str| sample[key].as_str().with_context(|| format!("a sample has no {key}"));
        let repository = text("repo")?;
        let expected = text("sha256")?;
        let clone = clone(clones, repository)?;
        let bytes = run(
            "git --git-dir",
            &[&clone, &"show", &format!("{}:{}", text("commit")?, text("path")?)],
        )?;
        let found: String =
            Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(found == expected, "{} of {repository} has changed", text("path")?);
        save(Path::new("target/corpus").join(expected), bytes)?;
    }
    unpack_aiter(clones)
}

/// All of AITER's code objects, at the release that tests/corpus/aiter-gfx90a.tsv is of.
fn unpack_aiter(clones: &Path) -> Result<()> {
    const V0_1_17: &str = "32214c295ea2eec1055bdb3467d2eee7289257be";
    std::fs::create_dir_all("target/aiter")?;
    run(
        "git --git-dir",
        &[
            &clone(clones, "ROCm/aiter")?,
            &"archive",
            &"--output=target/aiter/hsa.tar",
            &V0_1_17,
            &"hsa",
        ],
    )?;
    run("tar --extract --file target/aiter/hsa.tar --directory target/aiter", &[])?;
    Ok(std::fs::remove_file("target/aiter/hsa.tar")?)
}

fn clone(clones: &Path, repository: &str) -> Result<PathBuf> {
    let clone = clones.join(repository.replace('/', "+"));
    if !clone.exists() {
        run(
            "git clone --bare --filter=blob:none",
            &[&format!("https://github.com/{repository}"), &clone],
        )?;
    }
    Ok(clone)
}
