//! `amdpatch prune`

mod install;

use std::io::{self, Write};
use std::path::Path;

use amdpatch::{Format, Pruned, Target};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use self::install::InstallJob;
use super::changing;
use crate::args::{self, Input, InstallKind, Output, Scope};
use crate::output::console::{self, Stdout, Verbosity, counted};
use crate::output::json;

/// Drop the code for other GPUs from a library, a folder or a wheel
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP, mut_arg("file", |file| file.help(args::INSTALL_HELP)))]
pub struct Prune {
    #[command(flatten)]
    input: Input,
    /// The GPUs that the library must still run on
    #[arg(long, value_name = "T", value_delimiter = ',', required = true)]
    keep: Vec<Target>,
    #[command(flatten)]
    output: Output,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch prune librocsparse.so --keep gfx906,gfx1030 -o librocsparse.small.so
  amdpatch prune /opt/rocm --keep gfx1030 -o rocm-small
  amdpatch prune .venv --keep gfx1030 --in-place --backup saved";

impl Prune {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        let Input { file, reading } = &self.input;
        let Some(kind) = InstallKind::of(file, &reading.options()) else {
            return self.run_on_file();
        };
        let target = self.output.prepare_for_install(file, kind, Scope::Whole)?;
        let job = InstallJob { input: file, keep: &self.keep, json: self.json, verbosity };
        changing::run(&job, file, reading, target)
    }

    fn run_on_file(&self) -> Result<()> {
        let writer = self.output.prepare(&self.input.file, &[])?;
        self.input.with_program(|program| {
            let pruned = amdpatch::prune(program, &self.keep)?;
            let written = writer.write_rewritten(program, pruned.output())?;
            console::report(|out| {
                if self.json {
                    return json::print(out, &to_json(&pruned, written));
                }
                print(out, &pruned, program.format())?;
                console::print_written(out, written)
            });
            Ok(())
        })
    }
}

fn to_json(pruned: &Pruned<'_>, written: Option<&Path>) -> Value {
    json!({
        "kept": pruned.kept(),
        "dropped": pruned.dropped(),
        "size": pruned.output().size(),
        "saved": pruned.saved_bytes(),
        "zeroed": pruned.zeroed_bytes(),
        "written": written.is_some(),
    })
}

fn print(out: &mut Stdout, pruned: &Pruned<'_>, format: Format) -> io::Result<()> {
    writeln!(out, "kept {}, dropped {}", counted(pruned.kept(), "object"), pruned.dropped())?;
    writeln!(out, "saved {} bytes; the file has {}", pruned.saved_bytes(), pruned.output().size())?;
    if pruned.saved_bytes() == 0 && pruned.zeroed_bytes() > 0 {
        let is_windows = matches!(format, Format::Pe | Format::Coff);
        writeln!(
            out,
            "{} keeps its length: {} freed bytes are zeroed, and compress away",
            if is_windows { "a Windows file" } else { "this file" },
            pruned.zeroed_bytes()
        )?;
    }
    if pruned.has_moved_headers() {
        writeln!(out, "if the file needs strip or patchelf, run them before pruning, not after")?;
    }
    Ok(())
}
