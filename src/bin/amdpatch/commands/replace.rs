//! `amdpatch replace`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::args::{Input, Output};
use crate::files;
use crate::output::{console, json};

/// Put a code object in the place of one in a file
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Replace {
    #[command(flatten)]
    input: Input,
    /// The object's index, counted from 0 as `inspect` and `extract` do
    #[arg(long, value_name = "N")]
    object: usize,
    /// A code object for the same target
    #[arg(long, value_name = "NEW")]
    with: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch replace librocrand.so --object 3 --with new.co -o librocrand.new.so";

impl Replace {
    pub fn run(&self) -> Result<()> {
        let writer = self.output.prepare(&self.input.file, &[&self.with])?;
        let new_object = files::read(&self.with)?;
        self.input.with_program(|program| {
            let rewritten = amdpatch::replace(program, self.object, &new_object)?;
            let written = writer.write_rewritten(program, &rewritten)?;
            console::report(|out| {
                if !self.json {
                    return console::print_written(out, written);
                }
                let value = json!({
                    "changed": !rewritten.is_unchanged(),
                    "size": rewritten.size(),
                    "written": written.is_some(),
                });
                json::print(out, &value)
            });
            Ok(())
        })
    }
}
