//! `amdpatch diff`

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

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
#[command(
    after_help = "Examples:\n  amdpatch diff librocrand.so librocrand.patched.so --target gfx906"
)]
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

impl Diff {
    pub fn run(&self) -> Result<()> {
        let a = files::read(&self.a)?;
        let b = files::read(&self.b)?;
        let parse = |bytes, path: &PathBuf| {
            Program::parse_with(bytes, &self.reading.options())
                .with_context(|| shown(path).to_string())
        };
        let differences =
            amdpatch::diff(&parse(&a, &self.a)?, &parse(&b, &self.b)?, &self.select.selection())?;
        let is_same = differences.is_empty() && (!self.select.is_everything() || *a == *b);
        console::report(|out| {
            if self.json {
                let differences = Stream::new(differences.iter().map(difference_json));
                return json::print(out, &DiffJson { same: is_same, differences });
            }
            differences.iter().try_for_each(|difference| print(out, difference))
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
}

/// A kernel or object that only one file has counts as one place.
fn changed_places(difference: &Difference) -> usize {
    (difference.changes.len() + difference.settings.len()).max(1)
}

fn target_name(place: Place) -> Option<String> {
    place.target.map(|target| target.to_string())
}

fn print(out: &mut Stdout, difference: &Difference) -> io::Result<()> {
    let mut places: Vec<_> = [difference.first, difference.second]
        .into_iter()
        .flatten()
        .map(|place| {
            format!("object {} ({})", place.object, target_name(place).unwrap_or_default())
        })
        .collect();
    places.dedup();
    write!(out, "{}", places.join(" and "))?;
    difference
        .kernel
        .iter()
        .try_for_each(|name| write!(out, ": {}", names::readable(Text::new(name))))?;
    match (difference.first, difference.second) {
        (_, None) => writeln!(out, ": only in the first file")?,
        (None, _) => writeln!(out, ": only in the second file")?,
        _ if difference.changes.is_empty() && difference.settings.is_empty() => {
            writeln!(out, ": differs, but in no instruction")?
        }
        _ => writeln!(out)?,
    }
    for setting in &difference.settings {
        for (sign, value) in [('-', setting.before), ('+', setting.after)] {
            if let Some(value) = value {
                writeln!(out, "{sign} {} {value} ({value:#x})", setting.name)?;
            }
        }
    }
    for (old, new) in &difference.changes {
        for (sign, instruction) in
            old.iter().map(|old| ('-', old)).chain(new.iter().map(|new| ('+', new)))
        {
            writeln!(out, "{sign} {:06x}  {instruction}", instruction.address())?;
        }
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
    let changes = difference.changes.iter();
    DifferenceJson {
        first: difference.first.map(place_json),
        second: difference.second.map(place_json),
        kernel: difference.kernel.as_deref().map(String::from_utf8_lossy),
        settings: difference.settings.iter().map(setting_json).collect(),
        changes: Stream::new(changes.map(|(old, new)| ChangeJson {
            before: instructions_json(old),
            after: instructions_json(new),
        })),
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
