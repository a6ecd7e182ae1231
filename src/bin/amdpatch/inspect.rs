//! `amdpatch inspect`

use std::borrow::Cow;
use std::io::Write;

use amdpatch::{Kernel, Object, Selection, Text};
use anyhow::Result;
use clap::Args;
use serde::{Serialize, Serializer};

use crate::args::{Input, Select};
use crate::console::{self, Stdout, counted};

/// List a file's objects, targets and kernels
#[derive(Debug, Args)]
pub struct Inspect {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    select: Select,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Serialize)]
struct FileSummary {
    format: String,
    objects: Vec<ObjectSummary>,
}

#[derive(Debug, Serialize)]
struct ObjectSummary {
    index: usize,
    target: Option<String>,
    size: usize,
    producer: Option<OwnedText>,
    kernels: Vec<KernelSummary>,
    helpers: Vec<KernelSummary>,
}

#[derive(Debug, Serialize)]
struct KernelSummary {
    name: OwnedText,
    offset: Option<u64>,
    size: usize,
    #[serde(flatten, serialize_with = "as_map")]
    resources: Vec<(&'static str, u32)>,
}

#[derive(Debug)]
struct OwnedText(Box<[u8]>);

impl OwnedText {
    fn new(text: Text<'_>) -> Self {
        Self(text.as_bytes().into())
    }

    fn text(&self) -> Text<'_> {
        Text::new(&self.0)
    }
}

impl Serialize for OwnedText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Cow::serialize(&self.text().to_string_lossy(), serializer)
    }
}

fn as_map<S: Serializer>(pairs: &[(&'static str, u32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

impl Inspect {
    pub fn run(&self) -> Result<()> {
        self.input.with_program(|program| {
            let selection = self.select.selection();
            let mut objects = Vec::new();
            for (index, object) in program.objects().enumerate() {
                let object = object?;
                if selection.has_target(object.target()) {
                    objects.push(summarise_object(index, &object, &selection)?);
                }
            }
            self.select.check_found(
                objects.iter().any(|object| object.kernels.len() + object.helpers.len() > 0),
            )?;
            let file = FileSummary { format: program.format().to_string(), objects };
            if self.json {
                console::print_json(&file)
            } else {
                console::print(|out| print_file(out, &file))
            }
        })
    }
}

fn summarise_object(
    index: usize,
    object: &Object<'_>,
    selection: &Selection,
) -> Result<ObjectSummary> {
    let is_selected = |kernel: &Kernel<'_>| selection.has_kernel(kernel.name());
    Ok(ObjectSummary {
        index,
        target: object.target().map(|target| target.to_string()),
        size: object.bytes().len(),
        producer: object.producer()?.map(OwnedText::new),
        kernels: object
            .kernels()?
            .filter(is_selected)
            .map(summarise_kernel)
            .collect::<Result<_>>()?,
        helpers: object
            .helpers()?
            .filter(is_selected)
            .map(summarise_kernel)
            .collect::<Result<_>>()?,
    })
}

fn summarise_kernel(kernel: Kernel<'_>) -> Result<KernelSummary> {
    let used = kernel.resources()?;
    let resources = [
        ("gprs", used.gprs),
        ("stack", used.stack_entries),
        ("vgprs", used.vgprs),
        ("sgprs", used.sgprs),
        ("lds", used.lds_bytes),
        ("scratch", used.scratch_bytes),
        ("wave", used.wave_size),
    ];
    Ok(KernelSummary {
        name: OwnedText::new(kernel.name()),
        offset: kernel.offset().map(|offset| offset.get()),
        size: kernel.code().len(),
        resources: resources.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
    })
}

fn print_file(out: &mut Stdout, file: &FileSummary) -> Result<()> {
    writeln!(out, "format: {}", file.format)?;
    for object in &file.objects {
        let target = object.target.as_deref().unwrap_or("GPU not recorded");
        let kernels = counted(object.kernels.len(), "kernel");
        writeln!(out, "\nobject {}: {target}, {} bytes, {kernels}", object.index, object.size)?;
        if let Some(producer) = &object.producer {
            writeln!(out, "  made by {}", producer.text())?;
        }
        print_kernels(out, "kernel", &object.kernels)?;
        print_kernels(out, "helper", &object.helpers)?;
    }
    Ok(())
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
    columns.iter().try_for_each(|name| write!(out, " {name:>7}"))?;
    writeln!(out, "  {heading}")?;
    for kernel in kernels {
        write!(out, "  {:>10} {:>9}", cell(kernel.offset), kernel.size)?;
        for column in &columns {
            let value = kernel.resources.iter().find(|(name, _)| name == column);
            write!(out, " {:>7}", cell(value.map(|&(_, value)| value.into())))?;
        }
        writeln!(out, "  {}", kernel.name.text())?;
    }
    Ok(())
}
