//! `amdpatch inspect`

mod install;
mod totals;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use amdpatch::{Bundle, Format, Kernel, Object, Program, Selection, Target};
use anyhow::Result;
use clap::Args;
use serde::{Serialize, Serializer};

use self::install::InstallInspection;
use self::totals::{ByTarget, Totals, target_name};
use crate::args::{self, Input, InstallKind, Select};
use crate::output::console::{self, Stdout, Verbosity, counted};
use crate::output::json;
use crate::output::names::OwnedText;
use crate::output::resources::amounts;

/// List a file's containers and targets, or the libraries of a folder or a wheel; with --target or
/// --kernel, a file's objects and kernels
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP, mut_arg("file", |file| file.help(args::INSTALL_HELP)))]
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
  amdpatch inspect /opt/rocm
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
    /// The name that it has kept, where its code is for another GPU.
    #[serde(serialize_with = "as_name", skip_serializing_if = "Option::is_none")]
    label: Option<Target>,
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
    resources: Vec<Resource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    largest_work_group: Option<u32>,
}

/// One thing that a kernel uses, under its name in the table and in JSON.
#[derive(Debug)]
struct Resource {
    name: &'static str,
    amount: u32,
}

/// How much is said of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Detail {
    /// A row for each target. A library has too many kernels to list unasked.
    Targets,
    /// Each object with its kernels.
    Kernels,
}

fn as_name<S: Serializer>(target: &Option<Target>, serializer: S) -> Result<S::Ok, S::Error> {
    target.map(|target| target.to_string()).serialize(serializer)
}

fn as_map<S: Serializer>(resources: &[Resource], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(resources.iter().map(|resource| (resource.name, resource.amount)))
}

impl Inspect {
    pub fn run(&self, verbosity: Verbosity) -> Result<()> {
        let Input { file, reading } = &self.input;
        if InstallKind::of(file, &reading.options()).is_none() {
            return self.run_on_file();
        }
        let inspection =
            InstallInspection { input: file, select: &self.select, json: self.json, verbosity };
        args::with_install(file, reading.options(), |install| inspection.run(install))
    }

    fn run_on_file(&self) -> Result<()> {
        self.input.with_program(|program| {
            let detail = self.detail(program);
            let file = FileSummary {
                format: program.format().to_string(),
                bundles: program.bundles().map(summarise_bundle).collect(),
                objects: self.summarise_objects(program, detail)?,
            };
            self.select.check_found(!file.objects.is_empty())?;
            console::list(|out| {
                if self.json {
                    json::print(out, &file)?;
                } else {
                    print(out, program, &file, detail)?;
                }
                Ok(())
            })
        })
    }

    fn detail(&self, program: &Program<'_>) -> Detail {
        let has_bundles = program.bundles().next().is_some() || program.format() == Format::Kpack;
        if has_bundles && self.select.is_everything() && !self.json {
            Detail::Targets
        } else {
            Detail::Kernels
        }
    }

    /// Leaves out the objects that are not selected, and those with no selected kernel.
    fn summarise_objects(
        &self,
        program: &Program<'_>,
        detail: Detail,
    ) -> Result<Vec<ObjectSummary>> {
        let selection = self.select.selection();
        let summaries = program.map_objects(|object| {
            if !selection.has_target(object.target()) {
                return Ok(None);
            }
            Ok(Some(summarise_object(object, &selection, detail)?))
        })?;
        let mut objects = Vec::new();
        for (index, summary) in summaries.into_iter().enumerate() {
            let Some(mut summary) = summary else { continue };
            let is_empty = summary.kernels.is_empty() && summary.helpers.is_empty();
            if is_empty && self.select.names_kernels() {
                continue;
            }
            summary.index = index;
            objects.push(summary);
        }
        Ok(objects)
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

/// The caller fills in the index, which is not known while bundles are opened in parallel.
fn summarise_object(
    object: &Object<'_>,
    selection: &Selection,
    detail: Detail,
) -> amdpatch::Result<ObjectSummary> {
    let mut summary = ObjectSummary {
        index: 0,
        target: object.target(),
        label: object.kept_label(),
        offset: object.offset().map(|offset| offset.get()),
        size: object.bytes().len(),
        code_object_version: object.code_object_version(),
        id: object.entry_id().map(OwnedText::new),
        member: object.member().map(OwnedText::new),
        producer: object.producer()?.map(OwnedText::new),
        kernels: Vec::new(),
        helpers: Vec::new(),
        kernel_count: object.kernels()?.count(),
        code_size: object.select(&Selection::all())?.map(|function| function.code().len()).sum(),
    };
    if detail == Detail::Kernels {
        summary.kernels = summarise_selected(object.kernels()?, selection)?;
        summary.helpers = summarise_selected(object.helpers()?, selection)?;
    }
    Ok(summary)
}

fn summarise_selected<'a>(
    kernels: impl Iterator<Item = Kernel<'a>>,
    selection: &Selection,
) -> amdpatch::Result<Vec<KernelSummary>> {
    kernels.filter(|kernel| selection.has_kernel(kernel.name())).map(summarise_kernel).collect()
}

fn summarise_kernel(kernel: Kernel<'_>) -> amdpatch::Result<KernelSummary> {
    let used = kernel.resources()?;
    let mut resources = Vec::new();
    for (name, amount) in amounts(&used) {
        if let Some(amount) = amount {
            resources.push(Resource { name, amount });
        }
    }
    Ok(KernelSummary {
        name: OwnedText::new(kernel.name()),
        demangled: OwnedText::demangled(kernel.name()),
        offset: kernel.offset().map(|offset| offset.get()),
        size: kernel.code().len(),
        resources,
        largest_work_group: used.largest_work_group,
    })
}

fn print(
    out: &mut Stdout,
    program: &Program<'_>,
    file: &FileSummary,
    detail: Detail,
) -> Result<()> {
    let signed = if program.is_signed() { ", signed" } else { "" };
    writeln!(out, "format: {}{signed}", file.format)?;
    print_members(out, &file.objects)?;
    print_bundles(out, program)?;
    match detail {
        Detail::Targets => print_targets(out, &file.objects)?,
        Detail::Kernels => {
            for object in &file.objects {
                print_object(out, object)?;
            }
        }
    }
    Ok(())
}

/// Prints how many members of an archive hold the objects.
fn print_members(out: &mut Stdout, objects: &[ObjectSummary]) -> Result<()> {
    let mut members = Vec::new();
    for object in objects {
        if let Some(member) = &object.member {
            members.push(member.text());
        }
    }
    members.dedup();
    if !members.is_empty() {
        writeln!(out, "  {} with GPU code", counted(members.len(), "member"))?;
    }
    Ok(())
}

/// All the bundles that are compressed in one way.
#[derive(Debug, Default)]
struct BundleTotals {
    count: usize,
    size: u64,
    inflated_size: u64,
}

fn print_bundles(out: &mut Stdout, program: &Program<'_>) -> Result<()> {
    let mut by_compression = BTreeMap::<_, BundleTotals>::new();
    for bundle in program.bundles() {
        let totals = by_compression.entry(bundle.compression()).or_default();
        totals.count += 1;
        totals.size += bundle.size();
        totals.inflated_size += bundle.inflated_size();
    }
    for (compression, BundleTotals { count, size, inflated_size }) in by_compression {
        match compression {
            None => writeln!(out, "  {}, {size} bytes", counted(count, "plain bundle"))?,
            Some((method, version)) => writeln!(
                out,
                "  {} ({method}, CCOB v{version}), {size} bytes, {inflated_size} inflated",
                counted(count, "compressed bundle")
            )?,
        }
    }
    Ok(())
}

fn print_targets(out: &mut Stdout, objects: &[ObjectSummary]) -> Result<()> {
    let mut by_target = ByTarget::default();
    for object in objects {
        let totals = Totals {
            objects: 1,
            kernels: object.kernel_count,
            bytes: object.size,
            code_bytes: object.code_size,
        };
        by_target.add(object.target, totals);
    }
    by_target.print(out)?;
    let labels = objects.iter().filter_map(|object| object.target.zip(object.label));
    for (target, label) in BTreeSet::from_iter(labels) {
        writeln!(out, "Code for {target} is labelled {label}.")?;
    }
    Ok(writeln!(out, "\nAdd --target or --kernel to list objects and kernels.")?)
}

fn print_object(out: &mut Stdout, object: &ObjectSummary) -> Result<()> {
    let target = target_name(object.target);
    let kernels = counted(object.kernel_count, "kernel");
    write!(out, "\nobject {}: {target}, {} bytes, {kernels}", object.index, object.size)?;
    if let Some(label) = object.label {
        write!(out, ", labelled {label}")?;
    }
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
    let columns = resource_names(kernels);
    write!(out, "  {:>10} {:>9}", "offset", "size")?;
    for name in &columns {
        write!(out, " {name:>7}")?;
    }
    writeln!(out, "  {heading}")?;
    for kernel in kernels {
        write!(out, "  {:>10} {:>9}", table_cell(kernel.offset), kernel.size)?;
        for &column in &columns {
            let resource = kernel.resources.iter().find(|resource| resource.name == column);
            write!(out, " {:>7}", table_cell(resource.map(|resource| resource.amount)))?;
        }
        let name = kernel.demangled.as_ref().unwrap_or(&kernel.name);
        writeln!(out, "  {}", name.text())?;
    }
    Ok(())
}

/// The resources that any of the kernels has, in the order in which they first appear.
fn resource_names(kernels: &[KernelSummary]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for kernel in kernels {
        for resource in &kernel.resources {
            if !names.contains(&resource.name) {
                names.push(resource.name);
            }
        }
    }
    names
}

fn table_cell(value: Option<impl ToString>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "-".to_owned(),
    }
}
