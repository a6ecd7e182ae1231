//! `amdpatch extract`

use std::io::Write;
use std::path::PathBuf;

use amdpatch::{Object, Selection};
use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::args::{self, Input, Select};
use crate::console::{self, counted, shown};
use crate::json;
use crate::staging::Staging;

/// Save each code object as a file, named by its index and target
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  amdpatch extract librocrand.so --target gfx906 -o objects")]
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

impl Extract {
    pub fn run(&self) -> Result<()> {
        let mut options = self.input.reading.options();
        options.checks_hashes = true;
        args::with_program(&self.input.file, &options, |program| {
            let (staging, selection) = (Staging::new(&self.output)?, self.select.selection());
            // An object's index is known only when the bundles before it have been opened.
            let staged = program.map_objects(|object| {
                let stage = || {
                    (
                        staging.stage(None, |file| Ok(file.write_all(object.bytes())?)),
                        object.target(),
                        object.bytes().len(),
                    )
                };
                Ok(self.is_selected(object, &selection)?.then(stage))
            })?;
            let width = staged.len().saturating_sub(1).to_string().len();
            let (mut files, mut listed) = (Vec::new(), Vec::new());
            for (index, (file, target, size)) in
                staged.into_iter().enumerate().filter_map(|(index, staged)| Some((index, staged?)))
            {
                let target = target.map(|target| target.to_string());
                let name = format!(
                    "{index:0width$}-{}.co",
                    target.as_deref().unwrap_or("unknown").replace(':', "_")
                );
                listed
                    .push(json!({ "index": index, "target": target, "size": size, "file": name }));
                files.push((file?, PathBuf::from(name)));
            }
            self.select.check_found(!files.is_empty())?;
            staging.commit(files)?;
            console::report(|out| {
                if self.json {
                    return json::print(out, &json!({ "objects": listed }));
                }
                writeln!(
                    out,
                    "wrote {} to {}",
                    counted(listed.len(), "object"),
                    shown(&self.output)
                )
            });
            Ok(())
        })
    }

    fn is_selected(&self, object: &Object<'_>, selection: &Selection) -> amdpatch::Result<bool> {
        Ok(if self.select.names_kernels() {
            object.select(selection)?.next().is_some()
        } else {
            selection.has_target(object.target())
        })
    }
}
