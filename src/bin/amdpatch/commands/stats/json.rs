//! The figures as JSON.

use std::fmt::Display;
use std::io;

use amdpatch::{InstructionCounts, KernelOccupancy, OccupancyLimit};
use serde::{Serialize, Serializer};

use super::figures::{FileFigures, FunctionFigures, ObjectFigures, Totals};
use crate::output::console::Stdout;
use crate::output::json::{self, Stream};
use crate::output::names::OwnedText;
use crate::output::resources::amounts;

#[derive(Serialize)]
struct FileJson<'a> {
    objects: Stream<'a, ObjectJson<'a>>,
    totals: TotalsJson,
}

#[derive(Serialize)]
struct ObjectJson<'a> {
    index: usize,
    target: Option<String>,
    kernels: Stream<'a, FunctionJson<'a>>,
    helpers: Stream<'a, FunctionJson<'a>>,
    totals: TotalsJson,
}

#[derive(Serialize)]
struct FunctionJson<'a> {
    name: &'a OwnedText,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<&'a OwnedText>,
    size: usize,
    #[serde(flatten)]
    resources: Map<&'static str, u32>,
    #[serde(flatten)]
    occupancy: Option<OccupancyJson>,
    #[serde(flatten)]
    counts: Option<CountsJson>,
}

#[derive(Serialize)]
struct OccupancyJson {
    occupancy: u32,
    wave_slots: u32,
    limited_by: Vec<String>,
    occupancy_by: Map<OccupancyLimit, u32>,
}

#[derive(Serialize)]
struct TotalsJson {
    kernels: usize,
    helpers: usize,
    size: usize,
    #[serde(flatten)]
    counts: CountsJson,
}

#[derive(Serialize)]
struct CountsJson {
    instructions: u64,
    classes: Map<amdpatch::Category, u64>,
    mnemonics: Map<&'static str, u64>,
}

/// A JSON object whose keys keep their order.
struct Map<K, V>(Vec<(K, V)>);

impl<K: Display, V: Serialize> Serialize for Map<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key.to_string(), value)))
    }
}

pub fn print(out: &mut Stdout, file: &FileFigures) -> io::Result<()> {
    let objects = Stream::new(file.objects.iter().map(object_json));
    json::print(out, &FileJson { objects, totals: totals_json(&file.totals) })
}

fn object_json(object: &ObjectFigures) -> ObjectJson<'_> {
    ObjectJson {
        index: object.index,
        target: object.target.map(|target| target.to_string()),
        kernels: Stream::new(object.kernels.iter().map(function_json)),
        helpers: Stream::new(object.helpers.iter().map(function_json)),
        totals: totals_json(&object.totals),
    }
}

fn function_json(function: &FunctionFigures) -> FunctionJson<'_> {
    let mut resources = Vec::new();
    for (name, amount) in amounts(&function.resources) {
        if let Some(amount) = amount {
            resources.push((name, amount));
        }
    }
    if let Some(work_items) = function.resources.largest_work_group {
        resources.push(("largest_work_group", work_items));
    }
    FunctionJson {
        name: &function.name,
        demangled: function.demangled.as_ref(),
        size: function.code_bytes,
        resources: Map(resources),
        occupancy: function.occupancy.map(occupancy_json),
        counts: function.counts.as_ref().map(counts_json),
    }
}

fn occupancy_json(occupancy: KernelOccupancy) -> OccupancyJson {
    let by_limit = OccupancyLimit::all().map(|limit| (limit, occupancy.allowed_by(limit)));
    OccupancyJson {
        occupancy: occupancy.waves(),
        wave_slots: occupancy.wave_slots(),
        limited_by: occupancy.limits().map(|limit| limit.to_string()).collect(),
        occupancy_by: Map(by_limit.collect()),
    }
}

fn totals_json(totals: &Totals) -> TotalsJson {
    TotalsJson {
        kernels: totals.kernels,
        helpers: totals.helpers,
        size: totals.code_bytes,
        counts: counts_json(&totals.counts),
    }
}

fn counts_json(counts: &InstructionCounts) -> CountsJson {
    CountsJson {
        instructions: counts.total(),
        classes: Map(counts.by_class()),
        mnemonics: Map(counts.by_mnemonic()),
    }
}
