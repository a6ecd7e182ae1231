//! The rules to apply: built in, from files, or written on the command line.

use std::path::{Path, PathBuf};

use amdpatch::{Count, Rule, Rules};
use anyhow::{Context, Result};
use clap::{ArgGroup, Args};

use super::Select;
use crate::files;
use crate::output::console::shown;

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
    /// Fail unless each rule matches so many times: 236, 64..128, 1.. (the default) or 0..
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
        let mut list = self.builtins.clone();
        for path in &self.files {
            let bytes = files::read_text(path)?;
            list.extend(parse_rule_file(&bytes).with_context(|| shown(path).to_string())?);
        }
        for text in &self.inline {
            list.push(text.parse()?);
        }
        let mut rules = Rules::from_iter(list).select(select.selection());
        if let Some(count) = self.expect {
            rules = rules.expect(count);
        }
        Ok(rules)
    }
}

fn parse_rule_file(bytes: &[u8]) -> Result<Rules> {
    let text =
        str::from_utf8(bytes).context("it is not UTF-8; if it is UTF-16, save it as UTF-8")?;
    Ok(Rules::from_toml(text)?)
}
