//! The file to read, and how to read it.

use std::path::{Path, PathBuf};

use amdpatch::emulate::Fault;
use amdpatch::{Limits, Program, ReadOptions, Target};
use anyhow::{Context, Result, bail};
use clap::Args;

use crate::files;
use crate::output::console::{counted, shown};
use crate::output::progress;
use crate::status::Refusal;

#[derive(Debug, Args)]
pub struct Input {
    /// A file that holds AMD GPU code
    pub file: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

impl Input {
    pub fn with_program<T>(&self, work: impl FnOnce(&Program<'_>) -> Result<T>) -> Result<T> {
        with_program(&self.file, &self.reading.options(), work)
    }
}

/// Runs `work` on the parsed file. An error about the input gets the file's name.
pub fn with_program<T>(
    path: &Path,
    options: &ReadOptions,
    work: impl FnOnce(&Program<'_>) -> Result<T>,
) -> Result<T> {
    let bytes = files::read(path)?;
    let program = Program::parse_with(&bytes, options).with_context(|| shown(path).to_string())?;
    log::debug!(
        "its format is {}, with {}",
        program.format(),
        counted(program.bundles().count(), "bundle")
    );
    match progress::track(|advance| work(&program.with_progress(advance))) {
        Err(error) if is_about_input(&error) => Err(error.context(shown(path).to_string())),
        outcome => outcome,
    }
}

/// Only the outermost error counts: a failure to write already names its own file.
fn is_about_input(error: &anyhow::Error) -> bool {
    let Some(outermost) = error.chain().next() else { return false };
    outermost.is::<amdpatch::Error>() || outermost.is::<Refusal>() || outermost.is::<Fault>()
}

pub fn warn_of_skipped(path: &Path, objects: usize) {
    if objects > 0 {
        log::warn!(
            "{}: left out {} for GPUs whose instructions this release does not know",
            shown(path),
            counted(objects, "object")
        );
    }
}

const HEADING: &str = "Reading the file";

#[derive(Debug, Args)]
pub struct Reading {
    /// The GPU of a file that does not record one
    #[arg(long, value_name = "T", help_heading = HEADING)]
    assume: Option<Target>,
    /// Also look for code objects and bundles that are embedded as data
    #[arg(long, help_heading = HEADING)]
    scan: bool,
    /// Take the whole file as instructions, for the GPU of --assume
    #[arg(long, requires = "assume", conflicts_with = "scan", help_heading = HEADING)]
    raw: bool,
    /// Change a limit on input: table_entries, name_bytes, name_ratio, inflated_bytes,
    /// member_bytes, total_inflated_bytes or inflation_ratio; for `run`, instructions,
    /// group_instructions or memory_bytes
    #[arg(long = "limit", value_name = "NAME=N", value_parser = parse_limit, help_heading = HEADING)]
    limits: Vec<LimitChange>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.assume = self.assume;
        options.scans = self.scan;
        options.is_raw = self.raw;
        for change in &self.limits {
            let limit = (change.field)(&mut options.limits);
            *limit = change.value;
        }
        options
    }
}

/// One `--limit NAME=N`.
#[derive(Clone, Copy, Debug)]
struct LimitChange {
    field: LimitField,
    value: u64,
}

type LimitField = fn(&mut Limits) -> &mut u64;

fn parse_limit(text: &str) -> Result<LimitChange> {
    let (name, value) = text.split_once('=').context("write it as NAME=N")?;
    let field: LimitField = match name {
        "table_entries" => |limits| &mut limits.table_entries,
        "name_bytes" => |limits| &mut limits.name_bytes,
        "inflated_bytes" => |limits| &mut limits.inflated_bytes,
        "member_bytes" => |limits| &mut limits.member_bytes,
        "total_inflated_bytes" => |limits| &mut limits.total_inflated_bytes,
        "inflation_ratio" => |limits| &mut limits.inflation_ratio,
        "name_ratio" => |limits| &mut limits.name_ratio,
        "instructions" => |limits| &mut limits.instructions,
        "group_instructions" => |limits| &mut limits.group_instructions,
        "memory_bytes" => |limits| &mut limits.memory_bytes,
        _ => bail!("no limit has that name; --help lists them"),
    };
    Ok(LimitChange { field, value: value.parse()? })
}
