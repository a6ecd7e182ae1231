//! `amdpatch patch`

use amdpatch::Plan;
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
    /// Move no code and give no kernel more registers; this release never does either
    #[arg(long)]
    keep_size: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch patch kernel.bin --builtin bfi-int --kernel search --expect 236 -o patched.bin
  amdpatch patch librocrand.so -e 'v_mul_f32 $d, 2.0, $x => v_add_f32 $d, $x, $x' --dry-run
  amdpatch patch librocrand.so --rules mend.toml --target gfx906 --in-place

bfi-int also rewrites a kernel's real uses of amd_bytealign. --kernel and --expect guard against that.";

impl Patch {
    pub fn run(&self) -> Result<()> {
        let writer = self.output.prepare(&self.input.file, &self.rules.files())?;
        let rules = self.rules.rules(&self.select)?.allow_partial(self.allow_partial);
        self.input.with_program(|program| {
            let plan = Plan::survey(program, &rules)?;
            log::debug!("planned {}", counted(plan.report().sites().count(), "site"));
            args::warn_of_skipped(&self.input.file, plan.report().skipped_objects());
            // The report is printed even if the plan fails, since it says which sites did.
            let verdict = plan.check();
            let mut written = None;
            if verdict.is_ok() {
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

#[derive(Serialize)]
struct PatchJson<'a> {
    #[serde(flatten)]
    report: ReportJson<'a>,
    written: bool,
    error: Option<String>,
}
