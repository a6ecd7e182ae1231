//! `amdpatch diff`

use std::path::{Path, PathBuf};

use amdpatch::Program;
use anyhow::{Context, Result, bail};
use clap::Args;

use crate::args::{Reading, Select};
use crate::files;
use crate::output::console::{self, counted, shown};
use crate::output::differences::{self, Detail, Tally};
use crate::status::Refusal;

/// Show the instructions that differ between two files, kernel by kernel
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Diff {
    /// The first file
    a: PathBuf,
    /// The second file
    b: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    select: Select,
    /// Show N unchanged instructions around each change
    #[arg(short = 'U', long, visible_alias = "unified", value_name = "N")]
    context: Option<usize>,
    /// Show three unchanged instructions around each change
    #[arg(short = 'u', conflicts_with = "context")]
    usual_context: bool,
    /// Only count the changes of each kernel
    #[arg(long, conflicts_with_all = ["context", "usual_context"])]
    stat: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const USUAL_CONTEXT: usize = 3;

const AFTER_HELP: &str = "\
Examples:
  amdpatch diff librocrand.so librocrand.patched.so --target gfx906 --stat
  amdpatch diff old.co new.co --kernel 'gemm*' -U 5

An address that has only moved is no change. Exit status 0 means that the files have the same bytes or,
with --kernel, that those kernels are the same.";

impl Diff {
    pub fn run(&self) -> Result<()> {
        let first_bytes = files::read(&self.a)?;
        let second_bytes = files::read(&self.b)?;
        let first = self.parse(&self.a, &first_bytes)?;
        let second = self.parse(&self.b, &second_bytes)?;
        let differences = self.comparison().compare(&first, &second)?;

        // With nothing selected, the bytes outside the code objects count too.
        let mut is_same = differences.is_empty();
        if is_same && self.select.is_everything() {
            is_same = *first_bytes == *second_bytes;
        }
        let detail = if self.stat { Detail::Counts } else { Detail::Instructions };
        console::report(|out| {
            if self.json {
                differences::json::print(out, &differences, is_same, detail)
            } else {
                differences::text::print(out, &differences, detail)
            }
        });
        if is_same {
            return Ok(());
        }
        if differences.is_empty() {
            bail!(Refusal("the files differ, but only outside their code objects".into()));
        }
        let places = Tally::of_all(&differences).places;
        bail!(Refusal(format!("the files differ, with {}", counted(places, "changed place"))))
    }

    fn comparison(&self) -> amdpatch::Diff {
        let comparison = amdpatch::Diff::new().select(self.select.selection());
        match self.context {
            Some(instructions) => comparison.context(instructions),
            None if self.usual_context => comparison.context(USUAL_CONTEXT),
            None => comparison,
        }
    }

    fn parse<'a>(&self, path: &Path, bytes: &'a [u8]) -> Result<Program<'a>> {
        Program::parse_with(bytes, &self.reading.options()).with_context(|| shown(path).to_string())
    }
}
