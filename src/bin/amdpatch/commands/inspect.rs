//! `amdpatch inspect`

use std::collections::BTreeMap;
use std::io::Write;

use amdpatch::{Bundle, Kernel, Object, Program, Selection, Target};
use anyhow::Result;
use clap::Args;
use serde::{Serialize, Serializer};

use crate::args::{Input, Select};
use crate::output::console::{self, Stdout, counted};
use crate::output::json;
use crate::output::names::OwnedText;

/// List a file's containers and targets; with --target or --kernel, its objects and kernels
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Inspect {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch inspect librocrand.so
  amdpatch inspect librocrand.so --target gfx1030 --kernel '*philox*'";

#[derive(Debug, Serialize)]
struct FileSummary {
    format: String,
    bundles: Vec<BundleSummary>,
    objects: Vec<ObjectSummary>,
}

#[derive(Debug, Serialize)]
struct BundleSummary {
    offset: u64,
    size: u64,
    inflated_size: u64,
    compression: Option<String>,
    header_version: Option<u16>,
}

#[derive(Debug, Serialize)]
struct ObjectSummary {
    index: usize,
    #[serde(serialize_with = "as_name")]
    target: Option<Target>,
    offset: Option<u64>,
    size: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_object_version: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<OwnedText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    member: Option<OwnedText>,
    producer: Option<OwnedText>,
    kernels: Vec<KernelSummary>,
    helpers: Vec<KernelSummary>,
    #[serde(skip)]
    kernel_count: usize,
    #[serde(skip)]
    code_size: usize,
}

#[derive(Debug, Serialize)]
struct KernelSummary {
    name: OwnedText,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<OwnedText>,
    offset: Option<u64>,
    size: usize,
    #[serde(flatten, serialize_with = "as_map")]
    resources: Vec<(&'static str, u32)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    largest_work_group: Option<u32>,
}

fn as_name<S: Serializer>(target: &Option<Target>, serializer: S) -> Result<S::Ok, S::Error> {
    target.map(|target| target.to_string()).serialize(serializer)
}

fn as_map<S: Serializer>(pairs: &[(&'static str, u32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

impl Inspect {
    pub fn run(&self) -> Result<()> {
        self.input.with_program(|program| {
            let selection = self.select.selection();
            let lists_kernels =
                self.json || !self.select.is_everything() || program.bundles().next().is_none();
            let summaries = program.map_objects(|object| {
                selection
                    .has_target(object.target())
                    .then(|| summarise_object(object, &selection, lists_kernels))
                    .transpose()
            })?;
            let numbered = summaries
                .into_iter()
                .enumerate()
                .filter_map(|(index, summary)| Some(ObjectSummary { index, ..summary? }));
            let objects: Vec<_> = numbered
                .filter(|object| {
                    !self.select.names_kernels() || object.kernels.len() + object.helpers.len() > 0
                })
                .collect();
            self.select.check_found(!objects.is_empty())?;
            let file = FileSummary {
                format: program.format().to_string(),
                bundles: program.bundles().map(summarise_bundle).collect(),
                objects,
            };
            if self.json {
                return console::list(|out| Ok(json::print(out, &file)?));
            }
            console::list(|out| {
                print_containers(out, program, &file)?;
                if lists_kernels {
                    file.objects.iter().try_for_each(|object| print_object(out, object))
                } else {
                    print_targets(out, &file.objects)
                }
            })
        })
    }
}

fn summarise_bundle(bundle: Bundle<'_>) -> BundleSummary {
    BundleSummary {
        offset: bundle.offset().get(),
        size: bundle.size(),
        inflated_size: bundle.inflated_size(),
        compression: bundle.compression().map(|(method, _)| method.to_string()),
        header_version: bundle.compression().map(|(_, version)| version),
    }
}

fn summarise_object(
    object: &Object<'_>,
    selection: &Selection,
    lists_kernels: bool,
) -> amdpatch::Result<ObjectSummary> {
    let is_listed = |kernel: &Kernel<'_>| lists_kernels && selection.has_kernel(kernel.name());
    Ok(ObjectSummary {
        index: 0,
        target: object.target(),
        offset: object.offset().map(|offset| offset.get()),
        size: object.bytes().len(),
        code_object_version: object.code_object_version(),
        id: object.entry_id().map(OwnedText::new),
        member: object.member().map(OwnedText::new),
        producer: object.producer()?.map(OwnedText::new),
        kernels: object
            .kernels()?
            .filter(is_listed)
            .map(summarise_kernel)
            .collect::<Result<_, _>>()?,
        helpers: object
            .helpers()?
            .filter(is_listed)
            .map(summarise_kernel)
            .collect::<Result<_, _>>()?,
        kernel_count: object.kernels()?.count(),
        code_size: object.select(&Selection::all())?.map(|function| function.code().len()).sum(),
    })
}

fn summarise_kernel(kernel: Kernel<'_>) -> amdpatch::Result<KernelSummary> {
    let used = kernel.resources()?;
    let resources = [
        ("gprs", used.gprs),
        ("stack", used.stack_entries),
        ("vgprs", used.vgprs),
        ("sgprs", used.sgprs),
        ("agprs", used.agprs),
        ("lds", used.lds_bytes),
        ("scratch", used.scratch_bytes),
        ("wave", used.wave_size),
    ];
    Ok(KernelSummary {
        name: OwnedText::new(kernel.name()),
        demangled: OwnedText::demangled(kernel.name()),
        offset: kernel.offset().map(|offset| offset.get()),
        size: kernel.code().len(),
        resources: resources.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        largest_work_group: used.largest_work_group,
    })
}

fn print_containers(out: &mut Stdout, program: &Program<'_>, file: &FileSummary) -> Result<()> {
    writeln!(out, "format: {}{}", file.format, if program.is_signed() { ", signed" } else { "" })?;
    let mut members: Vec<_> =
        file.objects.iter().filter_map(|object| Some(object.member.as_ref()?.text())).collect();
    members.dedup();
    if !members.is_empty() {
        writeln!(out, "  {} with GPU code", counted(members.len(), "member"))?;
    }
    let mut kinds = BTreeMap::<_, (usize, u64, u64)>::new();
    for bundle in program.bundles() {
        let (count, size, inflated) = kinds.entry(bundle.compression()).or_default();
        (*count, *size, *inflated) =
            (*count + 1, *size + bundle.size(), *inflated + bundle.inflated_size());
    }
    for (compression, (count, size, inflated)) in kinds {
        match compression {
            None => writeln!(out, "  {}, {size} bytes", counted(count, "plain bundle"))?,
            Some((method, version)) => {
                writeln!(
                    out,
                    "  {} ({method}, CCOB v{version}), {size} bytes, {inflated} inflated",
                    counted(count, "compressed bundle")
                )?;
            }
        }
    }
    Ok(())
}

fn target_name(target: Option<Target>) -> String {
    target.map_or("GPU not recorded".into(), |target| target.to_string())
}

/// One row of the table of targets.
#[derive(Debug, Default)]
struct Totals {
    objects: usize,
    kernels: usize,
    bytes: usize,
    code_bytes: usize,
}

impl Totals {
    fn add(&mut self, object: &ObjectSummary) {
        self.objects += 1;
        self.kernels += object.kernel_count;
        self.bytes += object.size;
        self.code_bytes += object.code_size;
    }

    fn print(&self, out: &mut Stdout, name: &str) -> Result<()> {
        let Self { objects, kernels, bytes, code_bytes } = self;
        Ok(writeln!(out, "{name:<24} {objects:>7} {kernels:>8} {bytes:>12} {code_bytes:>12}")?)
    }
}

fn print_targets(out: &mut Stdout, objects: &[ObjectSummary]) -> Result<()> {
    let mut by_target: BTreeMap<Option<Target>, Totals> = BTreeMap::new();
    let mut all = Totals::default();
    for object in objects {
        by_target.entry(object.target).or_default().add(object);
        all.add(object);
    }
    writeln!(
        out,
        "\n{:<24} {:>7} {:>8} {:>12} {:>12}",
        "target", "objects", "kernels", "bytes", "code bytes"
    )?;
    for (target, totals) in by_target {
        totals.print(out, &target_name(target))?;
    }
    all.print(out, "all")?;
    Ok(writeln!(out, "\nAdd --target or --kernel to list objects and kernels.")?)
}

fn print_object(out: &mut Stdout, object: &ObjectSummary) -> Result<()> {
    let target = target_name(object.target);
    let kernels = counted(object.kernel_count, "kernel");
    write!(out, "\nobject {}: {target}, {} bytes, {kernels}", object.index, object.size)?;
    if let Some(version) = object.code_object_version {
        write!(out, ", code object v{version}")?;
    }
    if let Some(member) = &object.member {
        write!(out, ", in {}", member.text())?;
    }
    writeln!(out)?;
    if let Some(producer) = &object.producer {
        writeln!(out, "  made by {}", producer.text())?;
    }
    print_kernels(out, "kernel", &object.kernels)?;
    print_kernels(out, "helper", &object.helpers)
}

fn print_kernels(out: &mut Stdout, heading: &str, kernels: &[KernelSummary]) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
    let mut columns: Vec<&str> = Vec::new();
    for (name, _) in kernels.iter().flat_map(|kernel| &kernel.resources) {
        if !columns.contains(name) {
            columns.push(name);
        }
    }
    let cell = |value: Option<u64>| value.map_or("-".into(), |value| value.to_string());
    write!(out, "  {:>10} {:>9}", "offset", "size")?;
    for name in &columns {
        write!(out, " {name:>7}")?;
    }
    writeln!(out, "  {heading}")?;
    for kernel in kernels {
        write!(out, "  {:>10} {:>9}", cell(kernel.offset), kernel.size)?;
        for column in &columns {
            let value = kernel.resources.iter().find(|(name, _)| name == column);
            write!(out, " {:>7}", cell(value.map(|&(_, value)| value.into())))?;
        }
        writeln!(out, "  {}", kernel.demangled.as_ref().unwrap_or(&kernel.name).text())?;
    }
    Ok(())
}
