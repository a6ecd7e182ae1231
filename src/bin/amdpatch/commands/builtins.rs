//! `amdpatch builtins`

use std::io::Write;

use amdpatch::Rule;
use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::output::{console, json};

/// List the built-in rules
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Builtins {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch builtins
  amdpatch patch kernel.bin --builtin bfi-int -o patched.bin";

impl Builtins {
    pub fn run(&self) -> Result<()> {
        if self.json {
            let rules: Vec<_> = Rule::builtins().map(|rule| json!({ "name": rule.name(), "rule": rule.to_string(), "targets": rule.describe_targets() })).collect();
            return console::list(|out| Ok(json::print(out, &json!({ "builtins": rules }))?));
        }
        console::list(|out| {
            Ok(Rule::builtins().try_for_each(|rule| {
                writeln!(out, "{:<10} {rule}, on {}", rule.name(), rule.describe_targets())
            })?)
        })
    }
}
