//! `amdpatch replace`

use std::path::PathBuf;

use amdpatch::{Program, Replaced, Rewritten};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::json;

use crate::args::{Input, Output, Select};
use crate::files;
use crate::output::console::{self, shown};
use crate::output::{json, replaced};

/// Put new code in the place of a kernel, or of a whole code object
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
#[command(group = ArgGroup::new("place").args(["object", "kernels"]).required(true).multiple(true))]
pub struct Replace {
    #[command(flatten)]
    input: Input,
    /// The object to replace or, with --kernel, to look in; counted from 0 as `inspect` and `extract` do
    #[arg(long, value_name = "N")]
    object: Option<usize>,
    #[command(flatten)]
    select: Select,
    /// With --kernel, assembly or another build of the file; otherwise a code object for the same target
    #[arg(long, value_name = "NEW")]
    with: PathBuf,
    /// Write assembly as it is given, without the waits that it needs
    #[arg(long, requires = "kernels")]
    allow_hazards: bool,
    #[command(flatten)]
    output: Output,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch replace kernel.co --kernel search --with search.s -o edited.co
  amdpatch replace libgood.so --kernel 'gemm_*' --with libbad.so -o libmixed.so
  amdpatch replace librocrand.so --object 3 --with new.co -o librocrand.new.so";

/// What UTF-16 starts with, in either order of bytes.
const UTF_16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

impl Replace {
    pub fn run(&self) -> Result<()> {
        let writer = self.output.prepare(&self.input.file, &[&self.with])?;
        let new = files::read(&self.with)?;
        self.input.with_program(|program| {
            let (report, rewritten) = match self.object {
                Some(index) if !self.select.names_kernels() => {
                    ensure!(
                        self.select.is_everything(),
                        "--target narrows --kernel, which is missing"
                    );
                    (Replaced::default(), amdpatch::replace(program, index, &new)?)
                }
                _ => self.replace_kernels(program, &new)?,
            };
            let written = writer.write_rewritten(program, &rewritten)?;
            console::report(|out| {
                if !self.json {
                    replaced::print(out, &report)?;
                    return console::print_written(out, written);
                }
                let mut value = json!({
                    "changed": !rewritten.is_unchanged(),
                    "size": rewritten.size(),
                    "written": written.is_some(),
                });
                if self.select.names_kernels() {
                    replaced::add_json(&mut value, &report);
                }
                json::print(out, &value)
            });
            for warning in replaced::warnings(&report) {
                log::warn!("{warning}");
            }
            Ok(())
        })
    }

    /// Every format that holds GPU code has a zero byte, and no text in UTF-8 does.
    fn replace_kernels<'a>(
        &self,
        program: &Program<'a>,
        new: &[u8],
    ) -> Result<(Replaced, Rewritten<'a>)> {
        let mut workbench = self.select.workbench(self.object);
        if self.allow_hazards {
            workbench = workbench.allow_hazards();
        }
        let name = shown(&self.with).to_string();
        let is_utf_16 = UTF_16_MARKS.iter().any(|mark| new.starts_with(mark));
        if is_utf_16 || !new.contains(&0) {
            let text = str::from_utf8(new).with_context(|| {
                format!("{name} is not UTF-8; if it is UTF-16, save it as UTF-8")
            })?;
            return Ok(workbench.replace_with_assembly(program, &name, text)?);
        }
        let other = Program::parse_with(new, &self.input.reading.options());
        let other = other.with_context(|| format!("the other build, {name}"))?;
        Ok(workbench.replace_with_build(program, &other)?)
    }
}
