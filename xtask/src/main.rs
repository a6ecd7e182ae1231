//! The project's chores, run as `cargo xtask`.

mod corpus;
mod fixtures;
mod tools;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Debug, Parser)]
enum Task {
    /// Compile fixtures/kernels with LLVM 22, and write the rest of fixtures/
    Fixtures,
    /// Copy the real files of tests/corpus/samples.jsonl into target/corpus
    Corpus {
        /// A folder with a git directory for each repository, named owner+name. Missing ones are cloned
        #[arg(long, default_value = "target/clones")]
        clones: PathBuf,
    },
}

fn main() -> Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match Task::parse() {
        Task::Fixtures => fixtures::generate(),
        Task::Corpus { clones } => corpus::unpack(&clones),
    }
}
