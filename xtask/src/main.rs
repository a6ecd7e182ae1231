//! The project's chores, run as `cargo xtask`.

mod corpus;
mod fixtures;
#[cfg(feature = "header")]
mod header;
mod libraries;
mod rocm;
mod rocm_fixtures;
mod tables;
mod tools;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Debug, Parser)]
enum Task {
    /// Compile fixtures/kernels with LLVM, and write the rest of fixtures/
    Fixtures,
    /// Probe LLVM 22, and write the GCN opcode tables and their test vectors
    Tables,
    /// Write capi/include/amdpatch.h from the source in capi/
    #[cfg(feature = "header")]
    Header,
    /// Download real ROCm libraries from Debian and PyPI into target/libraries
    Libraries {
        /// Also librocsparse and the jax plugin, 1.8 GB together
        #[arg(long)]
        large: bool,
    },
    /// Download rocBLAS, hipBLASLt and llama.cpp from Debian sid into target/rocm, unless it exists
    Rocm,
    /// Download rocBLAS and llama.cpp for all their GPUs, 5.4 GB, into target/install, unless it exists
    Install,
    /// Copy the real files of tests/corpus/samples.jsonl into target/corpus, and AITER's into target/aiter
    Corpus {
        /// A folder with a git directory for each repository, named owner+name. Missing ones are cloned
        #[arg(long, default_value = "target/clones")]
        clones: PathBuf,
    },
}

fn main() -> Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match Task::parse() {
        Task::Fixtures => {
            fixtures::generate()?;
            rocm_fixtures::generate()
        }
        Task::Tables => tables::generate(),
        #[cfg(feature = "header")]
        Task::Header => header::generate(),
        Task::Libraries { large } => {
            libraries::download_usual()?;
            if large {
                libraries::download_large()?;
            }
            Ok(())
        }
        Task::Rocm => rocm::download(),
        Task::Install => rocm::download_install(),
        Task::Corpus { clones } => corpus::unpack(&clones),
    }
}
