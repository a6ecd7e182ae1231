//! `amdpatch devices`

use std::io::{self, Write};

use amdpatch::Text;
use amdpatch::opencl::{self, Device, Platform};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::args::Offline;
use crate::output::console::{self, Stdout, Verbosity};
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

impl Devices {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        let platforms = opencl::platforms(self.offline.scope())?;
        console::list(|out| {
            if self.json {
                print_json(out, &platforms)?;
            } else {
                print_text(out, &platforms, verbosity)?;
            }
            Ok(())
        })
    }
}

/// Devices are numbered across all platforms, as `build --device` counts them.
fn print_text(out: &mut Stdout, platforms: &[Platform], verbosity: Verbosity) -> io::Result<()> {
    let mut index = 0;
    for platform in platforms {
        print_platform(out, platform, verbosity)?;
        for device in &platform.devices {
            print_device(out, index, device, verbosity)?;
            index += 1;
        }
    }
    Ok(())
}

fn print_platform(out: &mut Stdout, platform: &Platform, verbosity: Verbosity) -> io::Result<()> {
    let name = escaped(&platform.name);
    let vendor = escaped(&platform.vendor);
    let version = escaped(&platform.version);
    writeln!(out, "{name} ({vendor}), {version}")?;
    if verbosity == Verbosity::Verbose {
        writeln!(out, "  extensions: {}", escaped(&platform.extensions.join(" ")))?;
    }
    if platform.devices.is_empty() {
        let advice = if platform.may_have_offline_devices() { "; try --offline" } else { "" };
        writeln!(out, "  no devices{advice}")?;
    }
    Ok(())
}

fn print_device(
    out: &mut Stdout,
    index: usize,
    device: &Device,
    verbosity: Verbosity,
) -> io::Result<()> {
    let offline = if device.is_offline() { " (offline)" } else { "" };
    writeln!(out, "  {index}: {}{offline}", escaped(device.name()))?;

    let target = match device.target() {
        Some(target) => target.to_string(),
        None => "none".to_owned(),
    };
    let vendor = escaped(device.vendor());
    writeln!(out, "     target: {target}; types: {}; vendor: {vendor}", device.types())?;

    let version = escaped(device.version());
    writeln!(out, "     version: {version}; driver: {}", escaped(device.driver_version()))?;

    if verbosity == Verbosity::Verbose {
        let extensions: Vec<&str> = device.extensions().collect();
        writeln!(out, "     extensions: {}", escaped(&extensions.join(" ")))?;
    }
    Ok(())
}

/// A driver's text may hold control characters.
fn escaped(text: &str) -> Text<'_> {
    Text::new(text.as_bytes())
}

fn print_json(out: &mut Stdout, platforms: &[Platform]) -> io::Result<()> {
    let mut index = 0;
    let mut all = Vec::new();
    for platform in platforms {
        let mut devices = Vec::new();
        for device in &platform.devices {
            devices.push(device_json(index, device));
            index += 1;
        }
        all.push(json!({
            "name": platform.name,
            "vendor": platform.vendor,
            "version": platform.version,
            "extensions": platform.extensions,
            "devices": devices,
        }));
    }
    json::print(out, &json!({ "platforms": all }))
}

fn device_json(index: usize, device: &Device) -> Value {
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
}
