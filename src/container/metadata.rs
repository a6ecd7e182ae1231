//! The MessagePack note of a code object, which has each kernel's exact register counts.

use std::collections::HashMap;

use rmpv::ValueRef;

use super::layout::Resources;
use super::region::Region;
use crate::error::{Error, Result};

/// PAL's metadata nests 6 deep, and the decoder counts each level twice.
const DEEPEST: usize = 64;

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

/// What the note says of each kernel, by the kernel's name.
pub(super) fn resources(note: Region<'_>) -> Result<HashMap<Box<[u8]>, Resources>> {
    let root = rmpv::decode::read_value_ref_with_max_depth(&mut { note.bytes }, DEEPEST).map_err(
        |error| Error::malformed(note.start, format!("the metadata note is damaged: {error}")),
    )?;
    let pipelines = items(&root, "amdpal.pipelines").iter();
    let stages = pipelines
        .filter_map(|pipeline| get(pipeline, ".hardware_stages"))
        .flat_map(pairs)
        .map(|(_, stage)| stage);
    let described = |kernel: &ValueRef<'_>| {
        let first = |keys: &[&str]| keys.iter().find_map(|key| get(kernel, key));
        let number = |keys: &[&str]| u32::try_from(first(keys)?.as_u64()?).ok();
        let name = text(first(&[".symbol", ".entry_point_symbol", ".entry_point"])?)?;
        let resources = Resources {
            vgprs: number(&[".vgpr_count"]),
            sgprs: number(&[".sgpr_count"]),
            largest_work_group: number(&[".max_flat_workgroup_size"]),
            agprs: number(&[".agpr_count"]),
            lds_bytes: number(&[".group_segment_fixed_size", ".lds_size"]),
            scratch_bytes: number(&[".private_segment_fixed_size", ".scratch_memory_size"]),
            wave_size: number(&[".wavefront_size"]),
            ..Resources::default()
        };
        Some((name.strip_suffix(b".kd").unwrap_or(name).into(), resources))
    };
    Ok(items(&root, "amdhsa.kernels").iter().chain(stages).filter_map(described).collect())
}
