//! The bytes of the new file.

use std::mem::offset_of;

use goblin::elf::SectionHeader;
use goblin::elf64::header::Header as Header64;

use super::image::Image;
use super::offsets::FileLayout;
use super::refusal::not_understood;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::elf::write::{E_SHOFF, segment_table};
use crate::error::Result;
use crate::limits::MOST_NEW_PADDING;

const E_ENTRY: usize = offset_of!(Header64, e_entry);
const E_SHNUM: usize = offset_of!(Header64, e_shnum);
const E_SHSTRNDX: usize = offset_of!(Header64, e_shstrndx);

record! {
    /// `Elf64_Shdr`.
    struct SectionHeader64, 64 bytes {
        sh_name: u32,
        sh_type: u32,
        sh_flags: u64,
        sh_addr: u64,
        sh_offset: u64,
        sh_size: u64,
        sh_link: u32,
        sh_info: u32,
        sh_addralign: u64,
        sh_entsize: u64,
    }
}

impl SectionHeader64 {
    fn of(header: &SectionHeader) -> Self {
        Self {
            sh_name: header.sh_name as u32,
            sh_type: header.sh_type,
            sh_flags: header.sh_flags,
            sh_addr: header.sh_addr,
            sh_offset: header.sh_offset,
            sh_size: header.sh_size,
            sh_link: header.sh_link,
            sh_info: header.sh_info,
            sh_addralign: header.sh_addralign,
            sh_entsize: header.sh_entsize,
        }
    }
}

/// A part of the old file, and what takes its place.
#[derive(Debug)]
struct Part<'a> {
    old: Region<'a>,
    new_offset: u64,
    /// `None` if the bytes stay as they are.
    new: Option<Vec<u8>>,
}

pub(super) fn write(mut image: Image<'_>, layout: &FileLayout) -> Result<Rope> {
    let file = image.file;
    let mut rope = Rope::from(headers(&image, layout));
    let mut done = file.start + rope.len();
    let mut padding_left = file.len() as u64 + MOST_NEW_PADDING;
    for part in take_parts(&mut image, layout) {
        let gap = file.at(done..part.old.start);
        let new_gap = part.new_offset.wrapping_sub(rope.len() as u64);
        if new_gap == gap.len() as u64 {
            rope.copy(gap.range());
        } else if gap.without_leading_zeros().len() > 0 {
            return Err(not_understood(gap.start, "bytes between two sections are not zero"));
        } else if new_gap > padding_left {
            return Err(not_understood(gap.start, "its alignments would need too much padding"));
        } else {
            padding_left -= new_gap;
            rope.pad_to(part.new_offset as usize);
        }
        match part.new {
            Some(bytes) => rope.append(&bytes.into()),
            None => rope.copy(part.old.range()),
        }
        done = part.old.end();
    }
    rope.copy(done..file.end());
    Ok(rope)
}

/// Everything after the program headers, in file order.
fn take_parts<'a>(image: &mut Image<'a>, layout: &FileLayout) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    if let Some(old) = image.section_table() {
        parts.push(Part { old, new_offset: layout.e_shoff, new: Some(section_table(image)) });
    }
    for section in &mut image.sections {
        if section.data.len() > 0 {
            let new = section.changed.take();
            parts.push(Part { old: section.data, new_offset: section.new.sh_offset, new });
        }
    }
    parts.sort_by_key(|part| part.old.start);
    parts
}

fn section_table(image: &Image<'_>) -> Vec<u8> {
    let mut table = Vec::new();
    for section in &image.sections {
        if !section.is_dropped {
            SectionHeader64::of(&section.new).append_to(&mut table);
        }
    }
    table
}

/// The ELF header and the program headers.
fn headers(image: &Image<'_>, layout: &FileLayout) -> Vec<u8> {
    let mut bytes = image.file.bytes[..image.headers_end() as usize].to_vec();
    let mut put = |at: usize, new: &[u8]| bytes[at..at + new.len()].copy_from_slice(new);
    if !layout.segments.is_empty() {
        put(image.header.e_phoff as usize, &segment_table(&layout.segments));
    }
    if let Some(entry) = image.place_at(image.header.e_entry) {
        put(E_ENTRY, &image.value_of(entry).to_le_bytes());
    }
    if image.section_table().is_some() {
        put(E_SHOFF, &layout.e_shoff.to_le_bytes());
        put(E_SHNUM, &kept_among_first(image, image.sections.len()).to_le_bytes());
        put(E_SHSTRNDX, &kept_among_first(image, image.header.e_shstrndx.into()).to_le_bytes());
    }
    bytes
}

fn kept_among_first(image: &Image<'_>, count: usize) -> u16 {
    image.sections.iter().take(count).filter(|section| !section.is_dropped).count() as u16
}
