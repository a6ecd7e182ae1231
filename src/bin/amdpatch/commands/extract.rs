//! `amdpatch extract`

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::{Object, Program, Selection};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::args::{self, Input, Select};
use crate::files::{Draft, OutputFolder};
use crate::output::console::{self, counted, shown};
use crate::output::json;

/// Save each code object as a file, named by its index and target
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Extract {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch extract librocrand.so --target gfx906 -o objects";

/// An object that is written but has no name yet. Its index is known only when the bundles before
/// it have been opened.
struct Unnumbered {
    draft: Result<Draft>,
    target: Option<String>,
    size: usize,
}

#[derive(Serialize)]
struct ExtractJson {
    objects: Vec<SavedObject>,
}

#[derive(Serialize)]
struct SavedObject {
    index: usize,
    target: Option<String>,
    size: usize,
    file: String,
}

impl Extract {
    pub fn run(&self) -> Result<()> {
        let folder = OutputFolder::new(&self.output, &self.input.file)?;
        let mut options = self.input.reading.options();
        options.checks_hashes = true;
        let objects =
            args::with_program(&self.input.file, &options, |program| self.save(program, folder))?;
        console::report(|out| {
            if self.json {
                return json::print(out, &ExtractJson { objects });
            }
            writeln!(out, "wrote {} to {}", counted(objects.len(), "object"), shown(&self.output))
        });
        Ok(())
    }

    fn save(&self, program: &Program<'_>, folder: OutputFolder) -> Result<Vec<SavedObject>> {
        let selection = self.select.selection();
        let all = program.map_objects(|object| {
            if !self.is_selected(object, &selection)? {
                return Ok(None);
            }
            Ok(Some(Unnumbered {
                draft: folder.draft(object.bytes()),
                target: object.target().map(|target| target.to_string()),
                size: object.bytes().len(),
            }))
        })?;
        // Indexes of one width make the names sort in order.
        let last_index = all.len().saturating_sub(1);
        let width = last_index.to_string().len();
        let mut staged = Vec::new();
        let mut saved = Vec::new();
        for (index, object) in all.into_iter().enumerate() {
            let Some(Unnumbered { draft, target, size }) = object else { continue };
            let gpu = target.as_deref().unwrap_or("unknown").replace(':', "_");
            let file = format!("{index:0width$}-{gpu}.co");
            staged.push(folder.stage_draft(draft?, Path::new(&file))?);
            saved.push(SavedObject { index, target, size, file });
        }
        self.select.check_found(!saved.is_empty())?;
        folder.commit(staged)?;
        Ok(saved)
    }

    fn is_selected(&self, object: &Object<'_>, selection: &Selection) -> amdpatch::Result<bool> {
        if self.select.names_kernels() {
            return Ok(object.select(selection)?.next().is_some());
        }
        Ok(selection.has_target(object.target()))
    }
}
