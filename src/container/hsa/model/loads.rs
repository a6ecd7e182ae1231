//! Which sections each load segment holds.

use goblin::elf::ProgramHeader;
use goblin::elf::program_header::PT_LOAD;

use super::refusal::not_understood;
use super::section::Section;
use crate::error::Result;
use crate::limits::{LARGEST_ADDRESS, LARGEST_ALIGNMENT};

/// Sections that are neighbours in memory, and their load segment.
#[derive(Debug)]
pub(super) struct Load {
    /// The index of its program header. It is `None` for an empty section that lies in no segment,
    /// since lld removes a segment that has no bytes.
    pub segment: Option<usize>,
    /// Indexes of sections, in address order. There is at least one.
    pub sections: Vec<usize>,
}

/// The loaded sections of a linked object, in address order. No two share an address, and each segment
/// ends with its last section. The segments have been checked. `start` is the offset of the
/// object, for errors.
pub(super) fn group(
    sections: &[Section<'_>],
    segments: &[ProgramHeader],
    start: usize,
) -> Result<Vec<Load>> {
    let mut load_segments: Vec<usize> = (0..segments.len()).collect();
    load_segments.retain(|&index| segments[index].p_type == PT_LOAD);
    let mut loads: Vec<Load> = Vec::new();
    let mut end = 0;
    for index in in_address_order(sections) {
        let section = &sections[index];
        if section.old.sh_addr < end {
            let what = format_args!("{section} shares addresses with another");
            return Err(not_understood(section.data.start, what));
        }
        end = section.old_end();
        let segment = segment_of(section, &load_segments, segments)?;
        match loads.last_mut() {
            Some(last) if segment.is_some() && last.segment == segment => last.sections.push(index),
            _ => loads.push(Load { segment, sections: vec![index] }),
        }
    }

    let mut with_sections = 0;
    for load in &loads {
        if let Some(segment) = load.segment {
            check_end(&segments[segment], &load.sections, sections)?;
            with_sections += 1;
        }
    }
    if with_sections != load_segments.len() {
        return Err(not_understood(start, "a load segment holds no section"));
    }
    Ok(loads)
}

fn in_address_order(sections: &[Section<'_>]) -> Vec<usize> {
    let mut loaded: Vec<usize> = (0..sections.len()).collect();
    loaded.retain(|&index| sections[index].old.is_alloc());
    loaded.sort_by_key(|&index| (sections[index].old.sh_addr, sections[index].old.sh_size));
    loaded
}

/// Fails unless sums of their fields cannot overflow, and the load segments are in address order.
pub(super) fn check_segments(segments: &[ProgramHeader], start: usize) -> Result<()> {
    let mut end = 0;
    for (index, segment) in segments.iter().enumerate() {
        let memory_end = segment.p_vaddr.saturating_add(segment.p_memsz);
        let file_end = segment.p_offset.saturating_add(segment.p_filesz);
        if memory_end.max(file_end) > LARGEST_ADDRESS {
            let what = format_args!("segment {index} ends past {LARGEST_ADDRESS:#x}");
            return Err(not_understood(start, what));
        }
        if segment.p_type != PT_LOAD {
            continue;
        }
        let alignment = segment.p_align.max(1);
        if !alignment.is_power_of_two() || alignment > LARGEST_ALIGNMENT {
            let what = format_args!("segment {index} asks for an alignment of {alignment}");
            return Err(not_understood(start, what));
        }
        if segment.p_vaddr < end {
            let what = format_args!("segment {index} starts before the end of an earlier one");
            return Err(not_understood(start, what));
        }
        end = memory_end;
    }
    Ok(())
}

fn segment_of(
    section: &Section<'_>,
    load_segments: &[usize],
    segments: &[ProgramHeader],
) -> Result<Option<usize>> {
    let address = section.old.sh_addr;
    let after = load_segments.partition_point(|&index| segments[index].p_vaddr <= address);
    if let Some(&index) = load_segments[..after].last() {
        let segment = &segments[index];
        let is_inside = section.old_end() <= segment.p_vaddr + segment.p_memsz;
        let is_mapped = section.old.sh_offset == segment.p_offset + (address - segment.p_vaddr);
        if is_inside && (is_mapped || section.data.len() == 0) {
            return Ok(Some(index));
        }
    }
    if section.old.sh_size == 0 {
        return Ok(None);
    }
    let what = format_args!("no segment loads {section} at its address");
    Err(not_understood(section.data.start, what))
}

fn check_end(segment: &ProgramHeader, members: &[usize], sections: &[Section<'_>]) -> Result<()> {
    let mut memory_end = segment.p_vaddr;
    let mut stored_end = segment.p_vaddr;
    for &index in members {
        memory_end = sections[index].old_end();
        if sections[index].is_stored() {
            stored_end = memory_end;
        }
    }
    if memory_end - segment.p_vaddr == segment.p_memsz
        && stored_end - segment.p_vaddr == segment.p_filesz
    {
        return Ok(());
    }
    let first = &sections[members[0]];
    let what = format_args!("the segment of {first} does not end with its last section");
    Err(not_understood(first.data.start, what))
}
