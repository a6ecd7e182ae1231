//! The MessagePack note of a code object, which describes each kernel.

use std::ops::Range;

use rmpv::ValueRef;

use super::descriptor;
use super::pal::{self, Stage};
use crate::container::bytes::region::Region;
use crate::container::layout::{KernelMetadata, Resources};
use crate::error::{Error, Result};
use crate::target::Gpu;

/// PAL's metadata nests 6 deep, and the decoder counts each level twice.
pub(super) const DEEPEST: usize = 64;
pub(super) const WORK_GROUP_KEY: &str = ".max_flat_workgroup_size";

/// MessagePack's markers of the integers that are wider than a byte.
const UINT_16: u8 = 0xcd;
const UINT_32: u8 = 0xce;
const UINT_64: u8 = 0xcf;
const INT_16: u8 = 0xd1;
const INT_32: u8 = 0xd2;
const INT_64: u8 = 0xd3;

/// What the note says of each kernel.
pub(crate) fn kernels(note: Region<'_>, gpu: Option<Gpu>) -> Result<Vec<KernelMetadata>> {
    let root = decode(note)?;
    let root = Map::of(&root);
    let mut kernels = Vec::new();
    for kernel in root.list("amdhsa.kernels") {
        kernels.extend(hsa_kernel(Map::of(kernel), note));
    }
    for pipeline in root.list("amdpal.pipelines") {
        let pipeline = Map::of(pipeline);
        let registers = pal_registers(pipeline);
        for (key, fields) in pipeline.map(".hardware_stages").pairs {
            if let Some(stage) = as_text(key).and_then(Stage::with_key) {
                kernels.push(pal_stage(Map::of(fields), stage, registers.resources(stage, gpu)));
            }
        }
    }
    Ok(kernels)
}

pub(super) fn decode(note: Region<'_>) -> Result<ValueRef<'_>> {
    let mut rest = note.bytes;
    rmpv::decode::read_value_ref_with_max_depth(&mut rest, DEEPEST).map_err(|error| {
        Error::malformed(note.start, format!("the metadata note is damaged: {error}"))
    })
}

fn hsa_kernel(kernel: Map<'_>, note: Region<'_>) -> Option<KernelMetadata> {
    let symbol = kernel.text(".symbol")?;
    let mut argument_sizes = Vec::new();
    let mut argument_offsets = Vec::new();
    for argument in kernel.list(".args") {
        let argument = Map::of(argument);
        let kind = argument.text(".value_kind").unwrap_or_default();
        if !kind.starts_with(b"hidden_") {
            argument_sizes.extend(argument.number(".size"));
            argument_offsets.extend(argument.number(".offset"));
        }
    }
    Some(KernelMetadata {
        name: symbol.strip_suffix(descriptor::SUFFIX).unwrap_or(symbol).into(),
        launch_name: kernel.text(".name").unwrap_or_default().into(),
        resources: Resources {
            vgprs: kernel.number(".vgpr_count"),
            sgprs: kernel.number(".sgpr_count"),
            agprs: kernel.number(".agpr_count"),
            largest_work_group: kernel.number(WORK_GROUP_KEY),
            lds_bytes: kernel.number(".group_segment_fixed_size"),
            scratch_bytes: kernel.number(".private_segment_fixed_size"),
            wave_size: kernel.number(".wavefront_size"),
            ..Resources::default()
        },
        required_work_group: work_items(kernel.list(".reqd_workgroup_size")),
        work_group_field: work_group_field(kernel, note),
        argument_sizes,
        argument_offsets,
    })
}

/// The work-items of a group with these three sides.
fn work_items(sides: &[ValueRef<'_>]) -> Option<u32> {
    let [x, y, z] = sides else { return None };
    match as_number(x)?.checked_mul(as_number(y)?)?.checked_mul(as_number(z)?)? {
        0 => None,
        product => Some(product),
    }
}

/// The digits of the largest work-group. The decoder gives no positions, but they follow their key,
/// which it borrows from the note.
fn work_group_field(kernel: Map<'_>, note: Region<'_>) -> Option<Range<usize>> {
    let (key, _) = kernel.pair(WORK_GROUP_KEY)?;
    let marker = as_text(key)?.as_ptr_range().end.addr() - note.bytes.as_ptr().addr();
    let size = match *note.bytes.get(marker)? {
        UINT_16 | INT_16 => 2,
        UINT_32 | INT_32 => 4,
        UINT_64 | INT_64 => 8,
        _ => return None,
    };
    let start = note.start + marker + 1;
    Some(start..start + size)
}

fn pal_registers(pipeline: Map<'_>) -> pal::Settings {
    let mut settings = pal::Settings::default();
    for (key, value) in pipeline.map(".registers").pairs {
        if let Some(key) = as_number(key)
            && let Some(value) = as_number(value)
        {
            settings.insert(key, value);
        }
    }
    settings
}

/// What the stage's own fields leave out, the pipeline's registers may say.
fn pal_stage(fields: Map<'_>, stage: Stage, from_registers: Resources) -> KernelMetadata {
    let symbol = fields.get(".entry_point_symbol").or(fields.get(".entry_point"));
    let work_group = work_items(fields.list(".threadgroup_dimensions"));
    KernelMetadata {
        name: symbol.and_then(as_text).unwrap_or(stage.entry_point().as_bytes()).into(),
        resources: Resources {
            vgprs: fields.number(".vgpr_count"),
            sgprs: fields.number(".sgpr_count"),
            agprs: fields.number(".agpr_count"),
            largest_work_group: work_group.or(from_registers.largest_work_group),
            lds_bytes: fields.number(".lds_size").or(from_registers.lds_bytes),
            scratch_bytes: fields.number(".scratch_memory_size"),
            wave_size: fields.number(".wavefront_size").or(from_registers.wave_size),
            ..Resources::default()
        },
        ..KernelMetadata::default()
    }
}

type Pair<'a> = (ValueRef<'a>, ValueRef<'a>);

/// A MessagePack map. A value of another type than the one asked for counts as missing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Map<'a> {
    pairs: &'a [Pair<'a>],
}

impl<'a> Map<'a> {
    pub fn of(value: &'a ValueRef<'a>) -> Self {
        match value {
            ValueRef::Map(pairs) => Self { pairs },
            _ => Self::default(),
        }
    }

    fn pair(self, key: &str) -> Option<&'a Pair<'a>> {
        self.pairs.iter().find(|(name, _)| as_text(name) == Some(key.as_bytes()))
    }

    fn get(self, key: &str) -> Option<&'a ValueRef<'a>> {
        let (_, value) = self.pair(key)?;
        Some(value)
    }

    fn map(self, key: &str) -> Self {
        self.get(key).map(Self::of).unwrap_or_default()
    }

    pub fn list(self, key: &str) -> &'a [ValueRef<'a>] {
        match self.get(key) {
            Some(ValueRef::Array(items)) => items,
            _ => &[],
        }
    }

    pub fn text(self, key: &str) -> Option<&'a [u8]> {
        as_text(self.get(key)?)
    }

    pub fn number(self, key: &str) -> Option<u32> {
        as_number(self.get(key)?)
    }
}

pub(super) fn as_text<'a>(value: &'a ValueRef<'_>) -> Option<&'a [u8]> {
    match value {
        ValueRef::String(text) => Some(text.as_bytes()),
        _ => None,
    }
}

pub(super) fn as_number(value: &ValueRef<'_>) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok()
}
