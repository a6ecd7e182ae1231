//! `amdpatch devices`

use std::io::Write;

use amdpatch::Text;
use amdpatch::opencl::{self, Device, Platform, Scope};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::output::console::{self, Stdout};
use crate::output::json;

/// List OpenCL platforms and devices; with -v, their extensions too
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Devices {
    #[command(flatten)]
    offline: Offline,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch devices
  amdpatch devices --offline --json";

#[derive(Debug, Args)]
pub struct Offline {
    /// Also count AMD's offline devices: GPUs that its driver compiles for, but that are not here
    #[arg(long)]
    offline: bool,
}

impl Offline {
    pub fn scope(&self) -> Scope {
        if self.offline { Scope::WithOffline } else { Scope::Present }
    }
}

impl Devices {
    pub fn run(&self, verbose: bool) -> Result<()> {
        let platforms = opencl::platforms(self.offline.scope())?;
        let mut indexes = 0..;
        if self.json {
            let platforms: Vec<_> =
                platforms.iter().map(|platform| platform_json(platform, &mut indexes)).collect();
            return console::list(|out| Ok(json::print(out, &json!({ "platforms": platforms }))?));
        }
        console::list(|out| {
            platforms
                .iter()
                .try_for_each(|platform| print_platform(out, platform, &mut indexes, verbose))
        })
    }
}

fn safe(text: &str) -> Text<'_> {
    Text::new(text.as_bytes())
}

fn print_platform(
    out: &mut Stdout,
    platform: &Platform,
    indexes: impl Iterator<Item = usize>,
    verbose: bool,
) -> Result<()> {
    writeln!(
        out,
        "{} ({}), {}",
        safe(&platform.name),
        safe(&platform.vendor),
        safe(&platform.version)
    )?;
    if verbose {
        writeln!(out, "  extensions: {}", safe(&platform.extensions.join(" ")))?;
    }
    if platform.devices.is_empty() {
        let has_offline = platform.may_have_offline_devices();
        writeln!(out, "  no devices{}", if has_offline { "; try --offline" } else { "" })?;
    }
    for (device, index) in platform.devices.iter().zip(indexes) {
        writeln!(
            out,
            "  {index}: {}{}",
            safe(device.name()),
            if device.is_offline() { " (offline)" } else { "" }
        )?;
        let target = device.target().map_or("none".into(), |target| target.to_string());
        writeln!(
            out,
            "     target: {target}; types: {}; vendor: {}",
            device.types(),
            safe(device.vendor())
        )?;
        writeln!(
            out,
            "     version: {}; driver: {}",
            safe(device.version()),
            safe(device.driver_version())
        )?;
        if verbose {
            writeln!(
                out,
                "     extensions: {}",
                safe(&device.extensions().collect::<Vec<_>>().join(" "))
            )?;
        }
    }
    Ok(())
}

fn platform_json(platform: &Platform, indexes: impl Iterator<Item = usize>) -> Value {
    let device_json = |(device, index): (&Device, usize)| {
        json!({
            "index": index,
            "name": device.name(),
            "vendor": device.vendor(),
            "version": device.version(),
            "driver_version": device.driver_version(),
            "types": device.types().names().collect::<Vec<_>>(),
            "target": device.target().map(|target| target.to_string()),
            "offline": device.is_offline(),
            "extensions": device.extensions().collect::<Vec<_>>(),
        })
    };
    json!({
        "name": platform.name,
        "vendor": platform.vendor,
        "version": platform.version,
        "extensions": platform.extensions,
        "devices": platform.devices.iter().zip(indexes).map(device_json).collect::<Vec<_>>(),
    })
}
