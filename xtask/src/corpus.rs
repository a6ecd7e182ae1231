//! Gets the real program binaries that tests/corpus/samples.jsonl lists.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::tools::{run, save};

pub fn unpack(clones: &Path) -> Result<()> {
    for line in std::fs::read_to_string("tests/corpus/samples.jsonl")?.lines() {
        let sample: Value = serde_json::from_str(line)?;
        let text =
            |key: &str| sample[key].as_str().with_context(|| format!("a sample has no {key}"));
        let (repository, expected) = (text("repo")?, text("sha256")?);
        let clone = clones.join(repository.replace('/', "+"));
        if !clone.exists() {
            run(
                "git clone --bare --filter=blob:none",
                &[&format!("https://github.com/{repository}"), &clone],
            )?;
        }
        let bytes = run(
            "git --git-dir",
            &[&clone, &"show", &format!("{}:{}", text("commit")?, text("path")?)],
        )?;
        let found: String =
            Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(found == expected, "{} of {repository} has changed", text("path")?);
        save(Path::new("target/corpus").join(expected), bytes)?;
    }
    Ok(())
}
