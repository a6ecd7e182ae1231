//! `amdpatch diff`

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::{Difference, Instruction, Place, Program, Setting, Text};
use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{Reading, Select};
use crate::files;
use crate::output::console::{self, Stdout, counted, shown};
use crate::output::json::{self, Stream};
use crate::output::names;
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch diff librocrand.so librocrand.patched.so --target gfx906";

impl Diff {
    pub fn run(&self) -> Result<()> {
        let first_bytes = files::read(&self.a)?;
        let second_bytes = files::read(&self.b)?;
        let first = self.parse(&self.a, &first_bytes)?;
        let second = self.parse(&self.b, &second_bytes)?;
        let differences = amdpatch::diff(&first, &second, &self.select.selection())?;

        // With nothing selected, the bytes outside the code objects count too.
        let mut is_same = differences.is_empty();
        if is_same && self.select.is_everything() {
            is_same = *first_bytes == *second_bytes;
        }
        console::report(|out| {
            if self.json {
                let differences = Stream::new(differences.iter().map(difference_json));
                return json::print(out, &DiffJson { same: is_same, differences });
            }
            for difference in &differences {
                print(out, difference)?;
            }
            Ok(())
        });
        if is_same {
            return Ok(());
        }
        if differences.is_empty() {
            bail!(Refusal("the files differ, but only outside their code objects".into()));
        }
        let places = differences.iter().map(changed_places).sum();
        bail!(Refusal(format!("the files differ, with {}", counted(places, "changed place"))))
    }

    fn parse<'a>(&self, path: &Path, bytes: &'a [u8]) -> Result<Program<'a>> {
        Program::parse_with(bytes, &self.reading.options()).with_context(|| shown(path).to_string())
    }
}

/// A kernel or object that only one file has counts as one place.
fn changed_places(difference: &Difference) -> usize {
    (difference.changes.len() + difference.settings.len()).max(1)
}

fn target_name(place: Place) -> Option<String> {
    place.target.map(|target| target.to_string())
}

fn print(out: &mut Stdout, difference: &Difference) -> io::Result<()> {
    print_heading(out, difference)?;
    for Setting { name, before, after, .. } in &difference.settings {
        if let Some(value) = before {
            writeln!(out, "- {name} {value} ({value:#x})")?;
        }
        if let Some(value) = after {
            writeln!(out, "+ {name} {value} ({value:#x})")?;
        }
    }
    for (before, after) in &difference.changes {
        print_instructions(out, '-', before)?;
        print_instructions(out, '+', after)?;
    }
    Ok(())
}

fn print_heading(out: &mut Stdout, difference: &Difference) -> io::Result<()> {
    let mut places = Vec::new();
    for place in [difference.first, difference.second].into_iter().flatten() {
        let target = target_name(place).unwrap_or_default();
        places.push(format!("object {} ({target})", place.object));
    }
    places.dedup();
    write!(out, "{}", places.join(" and "))?;
    if let Some(name) = &difference.kernel {
        write!(out, ": {}", names::readable(Text::new(name)))?;
    }
    if difference.second.is_none() {
        write!(out, ": only in the first file")?;
    } else if difference.first.is_none() {
        write!(out, ": only in the second file")?;
    } else if difference.changes.is_empty() && difference.settings.is_empty() {
        write!(out, ": differs, but in no instruction")?;
    }
    writeln!(out)
}

fn print_instructions(
    out: &mut Stdout,
    sign: char,
    instructions: &[Instruction],
) -> io::Result<()> {
    for instruction in instructions {
        writeln!(out, "{sign} {:06x}  {instruction}", instruction.address())?;
    }
    Ok(())
}

#[derive(Serialize)]
struct DiffJson<'a> {
    same: bool,
    differences: Stream<'a, DifferenceJson<'a>>,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    first: Option<Value>,
    second: Option<Value>,
    kernel: Option<Cow<'a, str>>,
    settings: Vec<Value>,
    changes: Stream<'a, ChangeJson<'a>>,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    before: Stream<'a, InstructionJson>,
    after: Stream<'a, InstructionJson>,
}

#[derive(Serialize)]
struct InstructionJson {
    address: u64,
    text: String,
}

fn difference_json(difference: &Difference) -> DifferenceJson<'_> {
    let changes = difference.changes.iter().map(|(before, after)| ChangeJson {
        before: instructions_json(before),
        after: instructions_json(after),
    });
    DifferenceJson {
        first: difference.first.map(place_json),
        second: difference.second.map(place_json),
        kernel: difference.kernel.as_deref().map(String::from_utf8_lossy),
        settings: difference.settings.iter().map(setting_json).collect(),
        changes: Stream::new(changes),
    }
}

fn place_json(place: Place) -> Value {
    json!({ "object": place.object, "target": target_name(place) })
}

fn setting_json(setting: &Setting) -> Value {
    json!({ "name": setting.name, "before": setting.before, "after": setting.after })
}

fn instructions_json(instructions: &[Instruction]) -> Stream<'_, InstructionJson> {
    Stream::new(instructions.iter().map(|instruction| InstructionJson {
        address: instruction.address().get(),
        text: instruction.to_string(),
    }))
}
