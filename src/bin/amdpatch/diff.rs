//! `amdpatch diff`

use std::io::Write;
use std::path::PathBuf;

use amdpatch::{Difference, Instruction, Place, Program, Text};
use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use crate::args::{Reading, Select};
use crate::console::{self, Stdout, counted, shown};
use crate::{Refusal, files, names};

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
        let (a, b) = (files::read(&self.a)?, files::read(&self.b)?);
        let parse = |bytes, path: &PathBuf| {
            Program::parse_with(bytes, &self.reading.options())
                .with_context(|| shown(path).to_string())
        };
        let differences =
            amdpatch::diff(&parse(&a, &self.a)?, &parse(&b, &self.b)?, &self.select.selection())?;
        let is_same = differences.is_empty() && (!self.select.is_everything() || *a == *b);
        if self.json {
            console::print_json(
                &json!({ "same": is_same, "differences": differences.iter().map(difference_json).collect::<Vec<_>>() }),
            )?;
        } else {
            console::print(|out| {
                differences.iter().try_for_each(|difference| print(out, difference))
            })?;
        }
        match differences
            .iter()
            .map(|difference| (difference.changes.len() + difference.settings.len()).max(1))
            .sum()
        {
            _ if is_same => Ok(()),
            _ if differences.is_empty() => {
                Err(Refusal("the files differ, but only outside their code objects".into()).into())
            }
            changes => Err(Refusal(format!(
                "the files differ, with {}",
                counted(changes, "changed place")
            ))
            .into()),
        }
    }
}

fn target_name(place: Place) -> Option<String> {
    place.target.map(|target| target.to_string())
}

fn print(out: &mut Stdout, difference: &Difference) -> Result<()> {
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

fn difference_json(difference: &Difference) -> Value {
    let place = |place: Option<Place>| {
        place.map(|place| json!({ "object": place.object, "target": target_name(place) }))
    };
    let run = |run: &[Instruction]| {
        run.iter()
            .map(|one| json!({ "address": one.address().get(), "text": one.to_string() }))
            .collect::<Vec<_>>()
    };
    json!({
        "first": place(difference.first),
        "second": place(difference.second),
        "kernel": difference.kernel.as_deref().map(String::from_utf8_lossy),
        "settings": difference.settings.iter().map(|setting| json!({ "name": setting.name, "before": setting.before, "after": setting.after })).collect::<Vec<_>>(),
        "changes": difference.changes.iter().map(|(old, new)| json!({ "before": run(old), "after": run(new) })).collect::<Vec<_>>(),
    })
}
