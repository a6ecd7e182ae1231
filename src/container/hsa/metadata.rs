//! The MessagePack note of a code object, which describes each kernel.

use std::ops::Range;

use rmpv::ValueRef;

use super::pal::{self, Stage};
use crate::container::bytes::region::Region;
use crate::container::layout::{Described, Resources};
use crate::error::{Error, Result};
use crate::target::Gpu;

/// PAL's metadata nests 6 deep, and the decoder counts each level twice.
const DEEPEST: usize = 64;
const WORK_GROUP_KEY: &str = ".max_flat_workgroup_size";

fn get<'a, 'b>(map: &'b ValueRef<'a>, key: &str) -> Option<&'b ValueRef<'a>> {
    pairs(map).iter().find(|(name, _)| text(name) == Some(key.as_bytes())).map(|(_, value)| value)
}

fn pairs<'a, 'b>(value: &'b ValueRef<'a>) -> &'b [(ValueRef<'a>, ValueRef<'a>)] {
    if let ValueRef::Map(pairs) = value { pairs } else { &[] }
}

fn items<'a, 'b>(map: &'b ValueRef<'a>, key: &str) -> &'b [ValueRef<'a>] {
    if let Some(ValueRef::Array(items)) = get(map, key) { items } else { &[] }
}

fn text<'b>(value: &'b ValueRef<'_>) -> Option<&'b [u8]> {
    if let ValueRef::String(text) = value { Some(text.as_bytes()) } else { None }
}

fn number(map: &ValueRef<'_>, key: &str) -> Option<u32> {
    u32::try_from(get(map, key)?.as_u64()?).ok()
}

/// The work-items of a group whose three sides are listed under `key`.
fn work_items(map: &ValueRef<'_>, key: &str) -> Option<u32> {
    let [x, y, z] = items(map, key) else { return None };
    let product = x.as_u64()?.checked_mul(y.as_u64()?)?.checked_mul(z.as_u64()?)?;
    u32::try_from(product).ok().filter(|&product| product > 0)
}

/// What the note says of each kernel.
pub(crate) fn kernels(note: Region<'_>, gpu: Option<Gpu>) -> Result<Vec<Described>> {
    let root = rmpv::decode::read_value_ref_with_max_depth(&mut { note.bytes }, DEEPEST).map_err(
        |error| Error::malformed(note.start, format!("the metadata note is damaged: {error}")),
    )?;
    let mut kernels = Vec::new();
    for kernel in items(&root, "amdhsa.kernels") {
        kernels.extend(hsa_kernel(kernel, note));
    }
    for pipeline in items(&root, "amdpal.pipelines") {
        let registers = pal_registers(pipeline);
        for (key, stage) in get(pipeline, ".hardware_stages").map_or(&[][..], pairs) {
            if let Some(kind) = text(key).and_then(Stage::with_key) {
                kernels.push(pal_stage(stage, kind, registers.resources(kind, gpu)));
            }
        }
    }
    Ok(kernels)
}

fn hsa_kernel(kernel: &ValueRef<'_>, note: Region<'_>) -> Option<Described> {
    let symbol = text(get(kernel, ".symbol")?)?;
    let mut argument_sizes = Vec::new();
    let mut argument_offsets = Vec::new();
    for argument in items(kernel, ".args") {
        let kind = get(argument, ".value_kind").and_then(text).unwrap_or_default();
        if !kind.starts_with(b"hidden_") {
            argument_sizes.extend(number(argument, ".size"));
            argument_offsets.extend(number(argument, ".offset"));
        }
    }
    Some(Described {
        name: symbol.strip_suffix(b".kd").unwrap_or(symbol).into(),
        launch_name: get(kernel, ".name").and_then(text).unwrap_or_default().into(),
        resources: Resources {
            vgprs: number(kernel, ".vgpr_count"),
            sgprs: number(kernel, ".sgpr_count"),
            agprs: number(kernel, ".agpr_count"),
            largest_work_group: number(kernel, WORK_GROUP_KEY),
            lds_bytes: number(kernel, ".group_segment_fixed_size"),
            scratch_bytes: number(kernel, ".private_segment_fixed_size"),
            wave_size: number(kernel, ".wavefront_size"),
            ..Resources::default()
        },
        required_work_group: work_items(kernel, ".reqd_workgroup_size"),
        work_group_field: work_group_field(kernel, note),
        argument_sizes,
        argument_offsets,
    })
}

/// The digits of the largest work-group. They follow its key, which is borrowed from the note.
fn work_group_field(kernel: &ValueRef<'_>, note: Region<'_>) -> Option<Range<usize>> {
    let mut keys = pairs(kernel).iter().filter_map(|(key, _)| text(key));
    let key = keys.find(|&key| key == WORK_GROUP_KEY.as_bytes())?;
    let marker = key.as_ptr_range().end.addr() - note.bytes.as_ptr().addr();
    let size = match note.bytes.get(marker)? {
        0xcd | 0xd1 => 2,
        0xce | 0xd2 => 4,
        0xcf | 0xd3 => 8,
        _ => return None,
    };
    let start = note.start + marker + 1;
    Some(start..start + size)
}

fn pal_registers(pipeline: &ValueRef<'_>) -> pal::Settings {
    let setting = |(key, value): &(ValueRef<'_>, ValueRef<'_>)| {
        Some((u32::try_from(key.as_u64()?).ok()?, u32::try_from(value.as_u64()?).ok()?))
    };
    pal::Settings(
        get(pipeline, ".registers").map_or(&[][..], pairs).iter().filter_map(setting).collect(),
    )
}

/// What the stage's own keys leave out, the pipeline's registers may say.
fn pal_stage(stage: &ValueRef<'_>, kind: Stage, from_registers: Resources) -> Described {
    let symbol = get(stage, ".entry_point_symbol").or(get(stage, ".entry_point")).and_then(text);
    let work_group = work_items(stage, ".threadgroup_dimensions");
    Described {
        name: symbol.unwrap_or(kind.entry_point().as_bytes()).into(),
        resources: Resources {
            vgprs: number(stage, ".vgpr_count"),
            sgprs: number(stage, ".sgpr_count"),
            agprs: number(stage, ".agpr_count"),
            largest_work_group: work_group.or(from_registers.largest_work_group),
            lds_bytes: number(stage, ".lds_size").or(from_registers.lds_bytes),
            scratch_bytes: number(stage, ".scratch_memory_size"),
            wave_size: number(stage, ".wavefront_size").or(from_registers.wave_size),
            ..Resources::default()
        },
        ..Described::default()
    }
}
