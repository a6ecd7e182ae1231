//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use amdpatch::{Count, Program, ReadOptions, Rule, Rules, Selection, Target, TargetFilter};
use anyhow::{Context, Result};
use clap::{ArgGroup, Args};

use crate::Refusal;
use crate::console::shown;
use crate::files;

#[derive(Debug, Args)]
pub struct Input {
    /// A file that holds AMD GPU code
    pub file: PathBuf,
    /// The GPU of a file that does not record one
    #[arg(long, value_name = "T")]
    assume: Option<Target>,
}

impl Input {
    /// Runs `work` on the parsed file. The library's errors get the file's name.
    pub fn with_program<T>(&self, work: impl FnOnce(&Program<'_>) -> Result<T>) -> Result<T> {
        let bytes = files::read(&self.file)?;
        let mut options = ReadOptions::default();
        options.assume = self.assume;
        let program =
            Program::parse_with(&bytes, &options).with_context(|| shown(&self.file).to_string())?;
        log::debug!("its format is {}", program.format());
        work(&program).map_err(|error| {
            let is_about_input = |cause: &(dyn std::error::Error + 'static)| {
                cause.is::<amdpatch::Error>() || cause.is::<Refusal>()
            };
            if error.chain().next().is_some_and(is_about_input) {
                error.context(shown(&self.file).to_string())
            } else {
                error
            }
        })
    }
}

#[derive(Debug, Args)]
pub struct Select {
    /// Only objects for this GPU or family; may be repeated
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    targets: Vec<TargetFilter>,
    /// Only kernels whose name matches, with * and ?; may be repeated
    #[arg(long = "kernel", value_name = "GLOB")]
    kernels: Vec<String>,
}

impl Select {
    pub fn selection(&self) -> Selection {
        let targets = self.targets.iter().copied().fold(Selection::all(), Selection::target);
        self.kernels.iter().fold(targets, Selection::kernel)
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
    /// A built-in rule: bfi-int
    #[arg(long = "builtin", value_name = "NAME", value_parser = Rule::builtin, group = "any_rule")]
    builtins: Vec<Rule>,
    /// A rule, written 'PATTERN => REPLACEMENT'
    #[arg(short = 'e', value_name = "RULE", group = "any_rule")]
    inline: Vec<Rule>,
    /// The sites that each rule must have: 236, 64..128, 1.. (the default) or 0..
    #[arg(long, value_name = "COUNT", requires = "any_rule")]
    expect: Option<Count>,
}

impl RuleArgs {
    pub fn is_empty(&self) -> bool {
        self.builtins.is_empty() && self.inline.is_empty()
    }

    pub fn rules(&self, select: &Select) -> Rules {
        let rules: Rules = self.builtins.iter().chain(&self.inline).cloned().collect();
        let rules = rules.select(select.selection());
        match self.expect {
            Some(count) => rules.expect(count),
            None => rules,
        }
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
    /// The file to write, unless this is a dry run.
    pub fn path<'a>(&'a self, input: &'a Path) -> Option<&'a Path> {
        (!self.dry_run).then(|| self.output.as_deref().unwrap_or(input))
    }
}
