//! `amdpatch grep`

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use amdpatch::{Address, Instruction, Matches, Object, Pattern, Program};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::args::{self, Reading, Select};
use crate::console::{self, Styles, shown};
use crate::{Refusal, folders};

/// Find instructions
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Grep {
    /// Assembly, with * in a mnemonic, $name for an operand, _ for any, and ; between instructions
    pattern: String,
    /// Files that hold AMD GPU code, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    select: Select,
    /// Print only the number of matches
    #[arg(short, long)]
    count: bool,
    /// Instructions to show on each side of a match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Instructions to show before a match
    #[arg(short = 'B', long, value_name = "N")]
    before_context: Option<usize>,
    /// Instructions to show after a match
    #[arg(short = 'A', long, value_name = "N")]
    after_context: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch grep 'v_mfma_*' /opt/rocm/lib --count
  amdpatch grep 'v_alignbit_b32 _, $x, $x, _' librocrand.so --target gfx906 -C 2";

/// What one object has, in the form that will be printed.
#[derive(Debug, Default)]
struct Found {
    count: usize,
    /// For each kernel, what follows the object's index.
    texts: Vec<String>,
    values: Vec<Value>,
    is_skipped: bool,
}

impl Grep {
    pub fn run(&self) -> Result<()> {
        let pattern: Pattern = self.pattern.parse()?;
        let is_alone = matches!(&self.paths[..], [path] if !path.is_dir());
        let (mut total, mut listed) = (0, Vec::new());
        for given in &self.paths {
            for path in if given.is_dir() { folders::files_in(given)? } else { vec![given.clone()] }
            {
                let searched = args::with_program(&path, &self.reading.options(), |program| {
                    self.search(program, &pattern)
                });
                let Some(objects) = folders::unless_foreign(searched, path != *given)? else {
                    continue;
                };
                args::warn_of_skipped(
                    &path,
                    objects.iter().filter(|found| found.is_skipped).count(),
                );
                let count: usize = objects.iter().map(|found| found.count).sum();
                total += count;
                if self.json {
                    listed.push(file_json(&path, count, objects, self.count));
                } else {
                    self.print(
                        if is_alone { String::new() } else { format!("{}:", shown(&path)) },
                        count,
                        &objects,
                    )?;
                }
            }
        }
        if self.json {
            console::print_json(&json!({ "count": total, "files": listed }))?;
        }
        if total == 0 { Err(Refusal("nothing matches".into()).into()) } else { Ok(()) }
    }

    fn search(&self, program: &Program<'_>, pattern: &Pattern) -> Result<Vec<Found>> {
        let (selection, styles) = (
            self.select.selection(),
            if self.count { Styles::default() } else { Styles::for_stdout() },
        );
        Ok(program.map_objects(|object| {
            if object.has_unknown_instructions() {
                return Ok(Found {
                    is_skipped: selection.has_target(object.target()),
                    ..Found::default()
                });
            }
            let all = pattern.search(object, &selection)?;
            let mut found = Found {
                count: all.iter().map(|matches| matches.addresses.len()).sum(),
                ..Found::default()
            };
            for matches in all.iter().filter(|_| !self.count) {
                self.describe(object, matches, pattern.instructions(), styles, &mut found)?;
            }
            Ok(found)
        })?)
    }

    fn describe(
        &self,
        object: &Object<'_>,
        matches: &Matches<'_>,
        length: usize,
        styles: Styles,
        found: &mut Found,
    ) -> amdpatch::Result<()> {
        let (kernel, Styles { name, faint, plain, .. }) = (matches.kernel, styles);
        let instructions: Vec<Instruction> = kernel.instructions()?.collect();
        let mut wanted = matches.addresses.iter().peekable();
        let starts: Vec<usize> = (0..instructions.len())
            .filter(|&index| wanted.next_if_eq(&&instructions[index].address()).is_some())
            .collect();
        let [before, after] =
            [self.before_context, self.after_context].map(|lines| lines.unwrap_or(self.context));
        let around = |start: usize| {
            start.saturating_sub(before)
                ..instructions.len().min((start + length).saturating_add(after))
        };
        let target = object.target().map(|target| target.to_string()).unwrap_or_default();
        if self.json {
            let texts = |range: std::ops::Range<usize>| {
                instructions[range].iter().map(ToString::to_string).collect::<Vec<_>>()
            };
            let offset = |address: Address| {
                kernel
                    .offset()
                    .map(|offset| offset.get() + address.get().wrapping_sub(kernel.address().get()))
            };
            found.values.extend(starts.iter().map(|&start| {
                json!({
                    "target": target,
                    "kernel": kernel.name().to_string_lossy(),
                    "address": instructions[start].address().get(),
                    "offset": offset(instructions[start].address()),
                    "text": texts(start..start + length).join("; "),
                    "before": texts(around(start).start..start),
                    "after": texts(start + length..around(start).end),
                })
            }));
            return Ok(());
        }
        let (mut text, mut shown_to) =
            (format!("{target}): {name}{}{plain}\n", kernel.name()), None);
        for &start in &starts {
            if before + after > 0 && shown_to.is_some_and(|end| end < around(start).start) {
                text.push_str("  --\n");
            }
            for (index, instruction) in instructions
                .iter()
                .enumerate()
                .take(around(start).end)
                .skip(around(start).start.max(shown_to.unwrap_or(0)))
            {
                let is_match = starts[..starts.partition_point(|&start| start <= index)]
                    .last()
                    .is_some_and(|start| index < start + length);
                let _ = write!(
                    text,
                    "  {faint}{:06x}{}",
                    instruction.address(),
                    if is_match { [plain, ": "].concat() } else { "- ".into() }
                );
                instruction.print_into(&mut text);
                text.extend([plain, "\n"]);
            }
            shown_to = Some(around(start).end);
        }
        found.texts.push(text);
        Ok(())
    }

    fn print(&self, file: String, count: usize, objects: &[Found]) -> Result<()> {
        console::print(|out| {
            if self.count {
                return Ok(writeln!(out, "{file}{count}")?);
            }
            let mut kernels = objects
                .iter()
                .enumerate()
                .flat_map(|(index, found)| found.texts.iter().map(move |text| (index, text)));
            Ok(kernels.try_for_each(|(index, text)| {
                write!(
                    out,
                    "{file}{}object {index} ({text}",
                    if file.is_empty() { "" } else { " " }
                )
            })?)
        })
    }
}

fn file_json(path: &Path, count: usize, objects: Vec<Found>, only_counts: bool) -> Value {
    let numbered = |(index, found): (usize, Found)| {
        found.values.into_iter().map(move |mut value| {
            value["object"] = index.into();
            value
        })
    };
    let matches = (!only_counts)
        .then(|| objects.into_iter().enumerate().flat_map(numbered).collect::<Vec<_>>());
    json!({ "file": path.to_string_lossy(), "count": count, "matches": matches })
}
