//! `amdpatch builtins`

use std::io::{self, Write};

use amdpatch::Rule;
use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::output::console::{self, Stdout};
use crate::output::json;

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
        console::list(|out| {
            if self.json {
                print_json(out)?;
            } else {
                print_text(out)?;
            }
            Ok(())
        })
    }
}

fn print_text(out: &mut Stdout) -> io::Result<()> {
    for rule in Rule::builtins() {
        writeln!(out, "{:<10} {rule}, on {}", rule.name(), rule.describe_targets())?;
    }
    Ok(())
}

fn print_json(out: &mut Stdout) -> io::Result<()> {
    let mut rules = Vec::new();
    for rule in Rule::builtins() {
        rules.push(json!({
            "name": rule.name(),
            "rule": rule.to_string(),
            "targets": rule.describe_targets(),
        }));
    }
    json::print(out, &json!({ "builtins": rules }))
}
