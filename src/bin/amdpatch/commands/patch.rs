//! `amdpatch patch`

use std::num::ParseIntError;

use amdpatch::{Address, Plan};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::args::{self, Input, Output, RuleArgs, Select};
use crate::output::console::{self, counted};
use crate::output::json;
use crate::output::report::{self, ReportJson};

/// Rewrite instructions by rule: all of them, or none
#[derive(Debug, Args)]
#[command(mut_group("any_rule", |group| group.required(true)), after_help = AFTER_HELP)]
pub struct Patch {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
    /// Skip the sites that are refused, instead of writing nothing
    #[arg(long)]
    allow_partial: bool,
    /// Move no code and give no kernel more registers, and refuse the sites that would need either
    #[arg(long)]
    keep_size: bool,
    /// Write each replacement as it is given, without the waits that it needs
    #[arg(long)]
    allow_hazards: bool,
    /// Run both sides of each rewrite on random and edge values, and refuse the sites where they differ
    #[arg(long)]
    verify: bool,
    /// Only the site at this address, in hexadecimal as in a listing (0x1a04, 001a04) or in decimal as in JSON
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    at: Vec<Address>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch patch kernel.bin --builtin bfi-int --kernel search --expect 236 -o patched.bin
  amdpatch patch librocrand.so -e 'v_mul_f32 $d, 2.0, $x => v_add_f32 $d, $x, $x' --verify --dry-run
  amdpatch patch librocrand.so -e 'global_load_* => $&; s_waitcnt vmcnt(0)' -o patched.so
  amdpatch patch librocrand.so --rules mend.toml --target gfx906 --in-place

bfi-int also rewrites a kernel's real uses of amd_bytealign. --kernel and --expect guard against that.";

impl Patch {
    pub fn run(&self) -> Result<()> {
        let writer = self.output.prepare(&self.input.file, &self.rules.files())?;
        let mut rules = self.rules.rules(&self.select)?;
        rules = rules.allow_partial(self.allow_partial).keep_size(self.keep_size);
        rules = rules.allow_hazards(self.allow_hazards).verify(self.verify);
        for &address in &self.at {
            rules = rules.at(address);
        }
        self.input.with_program(|program| {
            let plan = Plan::survey(program, &rules)?;
            log::debug!("planned {}", counted(plan.report().sites().count(), "site"));
            args::warn_of_skipped(&self.input.file, plan.report().skipped_objects());
            // The report is printed even if the plan fails, since it says which sites did.
            let verdict = plan.check();
            let mut written = None;
            if verdict.is_ok() {
                for warning in report::warnings(plan.report()) {
                    log::warn!("warning: {warning}");
                }
                let breaks_signature = program.is_signed() && plan.report().rewritten() > 0;
                written = writer.write(breaks_signature, |file| plan.write_to(file))?;
            }
            console::report(|out| {
                if self.json {
                    let whole = PatchJson {
                        report: report::to_json(plan.report()),
                        written: written.is_some(),
                        error: verdict.as_ref().err().map(ToString::to_string),
                    };
                    return json::print(out, &whole);
                }
                report::print(out, plan.report())?;
                console::print_written(out, written)
            });
            Ok(verdict?)
        })
    }
}

/// A listing pads an address with zeros, so one that starts with a zero or has a letter is hexadecimal.
fn parse_address(text: &str) -> Result<Address, ParseIntError> {
    let text = text.trim().trim_end_matches(':').to_ascii_lowercase();
    let is_decimal = !text.starts_with('0') && text.chars().all(|digit| digit.is_ascii_digit());
    let digits = text.strip_prefix("0x").unwrap_or(&text);
    u64::from_str_radix(digits, if is_decimal { 10 } else { 16 }).map(Address::new)
}

#[derive(Serialize)]
struct PatchJson<'a> {
    #[serde(flatten)]
    report: ReportJson<'a>,
    written: bool,
    error: Option<String>,
}
