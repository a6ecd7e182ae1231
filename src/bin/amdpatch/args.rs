//! Arguments that several commands share.

use std::io::Write;
use std::path::{Path, PathBuf};

use amdpatch::{Count, Limits, Program, ReadOptions, Rule, Rules, Selection, Target, TargetFilter};
use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};

use crate::files::{self, Original, OutputFile};
use crate::output::console::{counted, shown};
use crate::output::{names, progress};
use crate::status::Refusal;

#[derive(Debug, Args)]
pub struct Input {
    /// A file that holds AMD GPU code
    pub file: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

impl Input {
    pub fn with_program<T>(&self, work: impl FnOnce(&Program<'_>) -> Result<T>) -> Result<T> {
        with_program(&self.file, &self.reading.options(), work)
    }
}

/// Runs `work` on the parsed file. The library's errors get the file's name.
pub fn with_program<T>(
    path: &Path,
    options: &ReadOptions,
    work: impl FnOnce(&Program<'_>) -> Result<T>,
) -> Result<T> {
    let bytes = files::read(path)?;
    let program = Program::parse_with(&bytes, options).with_context(|| shown(path).to_string())?;
    log::debug!(
        "its format is {}, with {}",
        program.format(),
        counted(program.bundles().count(), "bundle")
    );
    progress::track(|advance| work(&program.with_progress(advance))).map_err(|error| {
        let is_about_input = |cause: &(dyn std::error::Error + 'static)| {
            cause.is::<amdpatch::Error>() || cause.is::<Refusal>()
        };
        if error.chain().next().is_some_and(is_about_input) {
            error.context(shown(path).to_string())
        } else {
            error
        }
    })
}

#[derive(Debug, Args)]
pub struct Reading {
    /// The GPU of a file that does not record one
    #[arg(long, value_name = "T")]
    assume: Option<Target>,
    /// Change a limit on input: table_entries, name_bytes, name_ratio, inflated_bytes,
    /// total_inflated_bytes or inflation_ratio
    #[arg(long = "limit", value_name = "NAME=N", value_parser = parse_limit)]
    limits: Vec<(LimitField, u64)>,
}

type LimitField = fn(&mut Limits) -> &mut u64;

fn parse_limit(text: &str) -> Result<(LimitField, u64)> {
    let (name, value) = text.split_once('=').context("write it as NAME=N")?;
    let field: LimitField = match name {
        "table_entries" => |limits| &mut limits.table_entries,
        "name_bytes" => |limits| &mut limits.name_bytes,
        "inflated_bytes" => |limits| &mut limits.inflated_bytes,
        "total_inflated_bytes" => |limits| &mut limits.total_inflated_bytes,
        "inflation_ratio" => |limits| &mut limits.inflation_ratio,
        "name_ratio" => |limits| &mut limits.name_ratio,
        _ => bail!("no limit has that name; --help lists them"),
    };
    Ok((field, value.parse()?))
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.assume = self.assume;
        self.limits.iter().for_each(|(field, value)| *field(&mut options.limits) = *value);
        options
    }
}

#[derive(Debug, Args)]
pub struct Select {
    /// Only objects for this GPU or family; may be repeated
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    targets: Vec<TargetFilter>,
    /// Only kernels whose name, mangled or not, matches, with * and ?; may be repeated
    #[arg(long = "kernel", value_name = "GLOB")]
    kernels: Vec<String>,
}

impl Select {
    pub fn selection(&self) -> Selection {
        let targets = self.targets.iter().copied().fold(Selection::all(), Selection::target);
        self.kernels.iter().fold(targets, Selection::kernel).with_alias(names::demangle)
    }

    pub fn names_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    /// Fails if the selection left nothing of the file.
    pub fn check_found(&self, found_any: bool) -> Result<()> {
        if found_any || self.is_everything() {
            return Ok(());
        }
        Err(Refusal(format!("there are no {}; `inspect` lists what there is", self.selection()))
            .into())
    }
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("any_rule").multiple(true))]
pub struct RuleArgs {
    /// A built-in rule; `amdpatch builtins` lists them
    #[arg(long = "builtin", value_name = "NAME", value_parser = Rule::builtin, group = "any_rule")]
    builtins: Vec<Rule>,
    /// A rule, written 'PATTERN => REPLACEMENT'
    #[arg(short = 'e', value_name = "RULE", group = "any_rule")]
    inline: Vec<String>,
    /// A TOML file of rules
    #[arg(long = "rules", value_name = "FILE", group = "any_rule")]
    files: Vec<PathBuf>,
    /// The sites that each rule must have: 236, 64..128, 1.. (the default) or 0..
    #[arg(long, value_name = "COUNT", requires = "any_rule")]
    expect: Option<Count>,
}

impl RuleArgs {
    pub fn is_empty(&self) -> bool {
        self.builtins.is_empty() && self.inline.is_empty() && self.files.is_empty()
    }

    pub fn files(&self) -> Vec<&Path> {
        self.files.iter().map(PathBuf::as_path).collect()
    }

    pub fn rules(&self, select: &Select) -> Result<Rules> {
        let mut rules = self.builtins.clone();
        for path in &self.files {
            let bytes = files::read_text(path)?;
            let text = str::from_utf8(&bytes)
                .context("it is not UTF-8; if it is UTF-16, save it as UTF-8");
            rules.extend(
                text.and_then(|text| Ok(Rules::from_toml(text)?))
                    .with_context(|| shown(path).to_string())?,
            );
        }
        for text in &self.inline {
            rules.push(text.parse()?);
        }
        Ok(self
            .expect
            .into_iter()
            .fold(Rules::from_iter(rules).select(select.selection()), Rules::expect))
    }
}

pub fn warn_of_skipped(path: &Path, objects: usize) {
    if objects > 0 {
        log::warn!(
            "{}: left out {} for GPUs whose instructions this release does not know",
            shown(path),
            counted(objects, "object")
        );
    }
}

#[derive(Debug, Args)]
#[group(required = true, multiple = true, args = ["output", "in_place", "dry_run"])]
pub struct Output {
    /// The file to write
    #[arg(short, long, value_name = "OUT", conflicts_with = "in_place")]
    output: Option<PathBuf>,
    /// Replace the input
    #[arg(long)]
    in_place: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Output {
    /// Where to write, unless this is a dry run.
    pub fn path<'a>(&'a self, input: &'a Path) -> Option<&'a Path> {
        (!self.dry_run).then(|| self.output.as_deref().unwrap_or(input))
    }

    /// Checks where the result is to go, before `input` is read.
    pub fn prepare<'a>(&'a self, input: &'a Path, other_inputs: &[&Path]) -> Result<Writer<'a>> {
        let Some(path) = self.path(input) else { return Ok(Writer(None)) };
        let original = Original::at(input)?;
        ensure!(!input.is_dir(), "cannot read {}: it is a folder; name a file in it", shown(input));
        ensure!(
            original.is_file() || path != input,
            "{} is a pipe or a device, which cannot be changed in place; name a file with -o",
            shown(input)
        );
        Ok(Writer(Some((path, OutputFile::new(path, Some(&original), other_inputs)?))))
    }
}

/// The file that a command writes, or none in a dry run.
#[derive(Debug)]
pub struct Writer<'a>(Option<(&'a Path, OutputFile)>);

impl<'a> Writer<'a> {
    /// Returns the path that it wrote, if any.
    pub fn write(
        self,
        breaks_signature: bool,
        fill: impl FnOnce(&mut dyn Write) -> amdpatch::Result<()>,
    ) -> Result<Option<&'a Path>> {
        let mut written = None;
        if let Some((path, file)) = self.0 {
            file.write(|file| Ok(fill(file)?))?;
            written = Some(path);
        }
        if breaks_signature {
            log::warn!("the file's signature no longer holds after this change; sign it again");
        }
        Ok(written)
    }
}
