//! `amdpatch build`

use std::io::{self, Write};
use std::path::PathBuf;

use amdpatch::opencl::{self, Built, Context, Device, Route};
use anyhow::{Context as _, Result, ensure};
use clap::Args;
use serde::Serialize;

use crate::args::{Offline, RuleArgs, Select};
use crate::files::{self, OutputFile};
use crate::output::console::{self, Stdout, shown};
use crate::output::json;
use crate::output::report::{self, ReportJson};

/// Compile OpenCL C with the driver for one device; with rules, patch and reload it
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Build {
    /// An OpenCL C file
    source: PathBuf,
    /// The device's index in `amdpatch devices`
    #[arg(long, value_name = "N")]
    device: usize,
    #[command(flatten)]
    offline: Offline,
    /// Options for the driver's compiler
    #[arg(long, default_value = "", allow_hyphen_values = true, hide_default_value = true)]
    options: String,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    select: Select,
    /// Options to build with instead, if the patch cannot be made
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "any_rule")]
    fallback_options: Option<String>,
    /// Keep built binaries in this folder, and reuse them
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// A file that the source includes, so that the cache notices when it changes; may be repeated
    #[arg(long, value_name = "FILE", requires = "cache")]
    included: Vec<PathBuf>,
    /// The file to write the binary to
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch build miner.cl --device 0 --options '-D BFI_INT' --builtin bfi-int -o miner.bin
  amdpatch build kernel.cl --offline --device 7 -o gfx803.bin";

impl Build {
    pub fn run(&self) -> Result<()> {
        ensure!(
            self.select.is_everything() || !self.rules.is_empty(),
            "--target and --kernel select what rules patch; give a rule"
        );
        let mut inputs = self.rules.files();
        inputs.push(&self.source);
        inputs.extend(self.included.iter().map(PathBuf::as_path));
        let output = OutputFile::new(&self.output, None, &inputs)?;
        let build = self.describe_build()?;
        // A mistake in the source or the options is reported even where there is no driver.
        build.check().with_context(|| shown(&self.source).to_string())?;

        let device = Device::at(self.device, self.offline.scope())?;
        let context = Context::new(&device)?;
        let built =
            build.run(&context, &device).with_context(|| shown(&self.source).to_string())?;
        output.write(|file| Ok(file.write_all(built.binary())?))?;
        console::report(|out| {
            if self.json {
                json::print(out, &self.to_json(&built, &device))
            } else {
                self.print(out, &built)
            }
        });
        Ok(())
    }

    fn describe_build(&self) -> Result<opencl::Build> {
        let source = files::read_text(&self.source)?;
        let mut build = opencl::Build::new(&*source).options(&self.options);
        if !self.rules.is_empty() {
            build = build.rules(self.rules.rules(&self.select)?);
        }
        if let Some(options) = &self.fallback_options {
            build = build.fallback_options(options);
        }
        if let Some(folder) = &self.cache {
            build = build.cache(folder);
        }
        for path in &self.included {
            build = build.included(&*files::read_text(path)?);
        }
        Ok(build)
    }

    fn print(&self, out: &mut Stdout, built: &Built) -> io::Result<()> {
        if let Some(report) = built.report() {
            report::print(out, report)?;
        }
        let origin = if built.is_from_cache() { "from the cache: " } else { "" };
        writeln!(out, "{origin}{}", built.route())?;
        writeln!(out, "wrote {}, {} bytes", shown(&self.output), built.binary().len())
    }

    fn to_json<'a>(&self, built: &'a Built, device: &Device) -> BuildJson<'a> {
        let mut json = BuildJson {
            device: self.device,
            target: device.target().map(|target| target.to_string()),
            size: built.binary().len(),
            route: "plain",
            rewritten: 0,
            reason: None,
            cached: built.is_from_cache(),
            report: built.report().map(report::to_json),
        };
        match built.route() {
            Route::Patched { sites, .. } => {
                json.route = "patched";
                json.rewritten = *sites;
            }
            Route::Fallback { reason, .. } => {
                json.route = "fallback";
                json.reason = Some(reason);
            }
            _ => {}
        }
        json
    }
}

#[derive(Serialize)]
struct BuildJson<'a> {
    device: usize,
    target: Option<String>,
    size: usize,
    route: &'static str,
    rewritten: usize,
    reason: Option<&'a str>,
    cached: bool,
    report: Option<ReportJson<'a>>,
}
