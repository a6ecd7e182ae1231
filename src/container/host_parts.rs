//! The parts that the sections of a host hold.

use std::collections::BTreeSet;

use super::bytes::region::Region;
use super::host::sections::{HostSection, HostSections};
use super::offload::image::{self, Image};
use super::part::{Part, Room};
use crate::error::Result;
use crate::limits::Limits;

/// The section in which HCC put its bundles.
const HCC_BUNDLES: &[u8] = b".kernel";

/// Bundles in a row, with zeros between. Each one's own header says where it ends, and it has the room
/// up to the next. `first` is the index that the first of them will have in the file.
pub(super) fn bundles_in(data: Region<'_>, first: usize, limits: &Limits) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut rest = data.without_leading_zeros();
    while rest.len() > 0 {
        let index = first + parts.len();
        let mut part = Part::of_bundle(rest, limits)
            .map_err(|error| error.within(format_args!("bundle {index}")))?;
        rest = rest.at(part.range.end..rest.end()).without_leading_zeros();
        part.room = Room::InHost(rest.start - part.range.start);
        parts.push(part);
        limits.check_table("bundles", index as u64 + 1, rest.start)?;
    }
    Ok(parts)
}

/// The parts that are not in HIP's own section. Those that hold no machine code of AMD's are left out.
pub(super) fn beside_hip(
    file: Region<'_>,
    sections: &HostSections<'_>,
    first: usize,
    limits: &Limits,
) -> Result<Vec<Part>> {
    let mut listed = Vec::new();
    for &section in &sections.images {
        let images = image::read_all(section, limits)?;
        listed.extend(split_at_repeats(file, images).into_iter().map(Part::of_images));
    }
    if !sections.entries.is_empty() {
        listed.push(Part::of_sections(sections.entries.clone()));
    }
    let mut parts = Vec::new();
    for part in listed {
        if part.has_objects(file, limits)? {
            parts.push(part);
        }
    }
    for &HostSection { name, data } in &sections.other {
        match bundles_in(data, first + parts.len(), limits) {
            Ok(bundles) => parts.extend(bundles.into_iter().map(Part::fixed)),
            Err(error) if name.bytes == HCC_BUNDLES => return Err(error),
            // Data may start with the magic number as a string, or with a bundle that only a scan finds.
            Err(_) => {}
        }
    }
    Ok(parts)
}

/// The images of one unit are for different GPUs. So one that repeats a GPU starts another unit.
fn split_at_repeats(file: Region<'_>, images: Vec<Image>) -> Vec<Vec<Image>> {
    let mut units = Vec::new();
    let mut unit = Vec::new();
    let mut gpus = BTreeSet::new();
    for image in images {
        let gpu = file.at(image.entry.id.clone()).bytes;
        if gpus.contains(gpu) {
            units.push(std::mem::take(&mut unit));
            gpus.clear();
        }
        gpus.insert(gpu);
        unit.push(image);
    }
    if !unit.is_empty() {
        units.push(unit);
    }
    units
}
