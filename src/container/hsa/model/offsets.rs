//! Giving each section and segment its new place in the file, once addresses and sizes are final.
//!
//! Things keep their order. A load segment moves as a whole, to the next offset that is congruent to its
//! address.

use std::ops::Range;

use goblin::elf::ProgramHeader;
use goblin::elf::program_header::{PT_GNU_RELRO, PT_LOAD, PT_NULL};

use super::cursor::{Cursor, PAGE, congruent};
use super::image::{Image, SECTION_HEADER_SIZE};
use super::refusal::not_understood;
use crate::container::bytes::moves::Moves;
use crate::error::Result;

const SECTION_TABLE_ALIGNMENT: u64 = 8;

/// What has a new place in the file, besides the sections.
#[derive(Debug)]
pub(super) struct FileLayout {
    pub segments: Vec<ProgramHeader>,
    /// 0 if there is no section table.
    pub e_shoff: u64,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// An index in `Image::loads`, and that of its program header.
    Load {
        load: usize,
        segment: usize,
    },
    /// A section that no segment loads.
    Section(usize),
    SectionTable,
}

#[derive(Clone, Debug)]
struct Piece {
    kind: Kind,
    old: Range<u64>,
}

pub(super) fn assign(image: &mut Image<'_>) -> Result<FileLayout> {
    let mut layout = FileLayout { segments: image.segments.clone(), e_shoff: 0 };
    let mut cursor = Cursor::at(image.headers_end());
    for (position, Piece { kind, old }) in pieces(image).into_iter().enumerate() {
        let holds_headers = old.start < image.headers_end() && matches!(kind, Kind::Load { .. });
        if old.start < cursor.old && !(holds_headers && position == 0) {
            let offset = image.file.start.saturating_add(old.start as usize);
            return Err(not_understood(offset, "a load segment shares bytes with something else"));
        }
        let new_end = match kind {
            Kind::Load { load, segment } => {
                let header = &mut layout.segments[segment];
                place_load(image, load, header, cursor)?;
                header.p_offset + header.p_filesz
            }
            Kind::Section(index) => place_section(image, index, cursor),
            Kind::SectionTable => {
                layout.e_shoff = cursor.follow(old.start, SECTION_TABLE_ALIGNMENT);
                let kept = image.sections.iter().filter(|section| !section.is_dropped).count();
                layout.e_shoff + SECTION_HEADER_SIZE * kept as u64
            }
        };
        cursor = Cursor { old: old.end, new: new_end };
    }
    place_other_segments(image, &mut layout.segments);
    Ok(layout)
}

/// In file order.
fn pieces(image: &Image<'_>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut is_in_segment = vec![false; image.sections.len()];
    for (position, load) in image.loads.iter().enumerate() {
        let Some(segment) = load.segment else { continue };
        let ProgramHeader { p_offset, p_filesz, .. } = image.segments[segment];
        let kind = Kind::Load { load: position, segment };
        pieces.push(Piece { kind, old: p_offset..p_offset + p_filesz });
        for &index in &load.sections {
            is_in_segment[index] = true;
        }
    }
    for (index, section) in image.sections.iter().enumerate() {
        let start = section.old.sh_offset;
        if !is_in_segment[index] && start <= image.file.len() as u64 {
            let old = start..start + section.data.len() as u64;
            pieces.push(Piece { kind: Kind::Section(index), old });
        }
    }
    if let Some(table) = image.section_table() {
        let start = image.header.e_shoff;
        pieces.push(Piece { kind: Kind::SectionTable, old: start..start + table.len() as u64 });
    }
    pieces.sort_by_key(|piece| (piece.old.start, piece.old.end));

    // The offset of a section with no bytes means nothing, so it stays if it is out of order.
    let mut end = image.headers_end();
    pieces.retain(|piece| {
        let is_stray =
            matches!(piece.kind, Kind::Section(_)) && piece.old.is_empty() && piece.old.start < end;
        end = end.max(piece.old.end);
        !is_stray
    });
    pieces
}

/// Returns the offset where the section now ends.
fn place_section(image: &mut Image<'_>, index: usize, cursor: Cursor) -> u64 {
    let section = &mut image.sections[index];
    section.new.sh_offset = cursor.new;
    if !section.is_dropped {
        section.new.sh_offset = cursor.follow(section.old.sh_offset, section.alignment());
    }
    section.new.sh_offset + section.bytes().len() as u64
}

/// Turns the old `header` into the new one, and gives its sections their offsets.
fn place_load(
    image: &mut Image<'_>,
    load: usize,
    header: &mut ProgramHeader,
    cursor: Cursor,
) -> Result<()> {
    let old = header.clone();
    let members = &image.loads[load].sections;
    let shift = image.sections[members[0]].shift();
    let page = old.p_align.max(1);
    header.p_vaddr = old.p_vaddr.wrapping_add(shift);
    header.p_paddr = old.p_paddr.wrapping_add(shift);
    if cursor.has_moved() || !shift.is_multiple_of(page) {
        if old.p_offset < cursor.old {
            let what = "the segment that holds the headers is not the first in memory";
            return Err(not_understood(image.file.start, what));
        }
        header.p_offset = congruent(cursor.new, header.p_vaddr, page);
    }

    for &index in members {
        let section = &mut image.sections[index];
        header.p_memsz = section.new_end() - header.p_vaddr;
        if section.is_stored() {
            header.p_filesz = header.p_memsz;
        }
    }
    let start_shift = header.p_offset.wrapping_sub(old.p_offset);
    let end_shift = start_shift.wrapping_add(header.p_filesz).wrapping_sub(old.p_filesz);
    for &index in members {
        let section = &mut image.sections[index];
        let mut distance = end_shift;
        if section.is_stored() {
            distance = start_shift.wrapping_add(section.shift()).wrapping_sub(shift);
        }
        section.new.sh_offset = section.old.sh_offset.wrapping_add(distance);
    }
    Ok(())
}

/// Every other segment names a range of sections, and follows them.
fn place_other_segments(image: &Image<'_>, segments: &mut [ProgramHeader]) {
    let offsets = offset_moves(image);
    let addresses = address_moves(image);
    for segment in segments {
        if segment.p_type == PT_LOAD {
            continue;
        }
        let old = segment.clone();
        if old.p_filesz > 0 {
            let new = moved_range(&offsets, old.p_offset, old.p_filesz);
            segment.p_offset = new.start;
            segment.p_filesz = new.end - new.start;
        }
        if old.p_memsz > 0 {
            let mut new = moved_range(&addresses, old.p_vaddr, old.p_memsz);
            if old.p_type == PT_GNU_RELRO && (old.p_vaddr + old.p_memsz).is_multiple_of(PAGE) {
                new.end = relro_end(image, &old).unwrap_or(new.end).max(new.start);
            }
            segment.p_vaddr = new.start;
            segment.p_paddr = old.p_paddr.wrapping_add(new.start).wrapping_sub(old.p_vaddr);
            segment.p_memsz = new.end - new.start;
        }
        let lost_its_sections = old.p_filesz > 0 && segment.p_filesz == 0;
        if lost_its_sections {
            *segment = ProgramHeader { p_type: PT_NULL, ..ProgramHeader::default() };
        }
    }
}

/// lld rounds the end of this segment up to a page, with or without a section to pad it.
fn relro_end(image: &Image<'_>, old: &ProgramHeader) -> Option<u64> {
    let old_end = old.p_vaddr + old.p_memsz;
    let last = image.last_loaded_before(old_end)?;
    if last.shift() == 0 && last.new.sh_size == last.old.sh_size {
        return Some(old_end);
    }
    Some(last.new_end().next_multiple_of(PAGE))
}

fn moved_range(moves: &Moves, start: u64, size: u64) -> Range<u64> {
    let new_start = moves.start_of(start as usize);
    let new_end = moves.end_of((start + size) as usize).max(new_start);
    new_start as u64..new_end as u64
}

fn offset_moves(image: &Image<'_>) -> Moves {
    let mut moves = Moves::default();
    for index in image.in_file_order() {
        let section = &image.sections[index];
        let old = section.old.sh_offset as usize;
        let new = section.new.sh_offset as usize;
        moves.push(old, new);
        moves.push(old + section.data.len(), new + section.bytes().len());
    }
    moves
}

fn address_moves(image: &Image<'_>) -> Moves {
    let mut moves = Moves::default();
    for section in image.loaded_sections() {
        moves.push(section.old.sh_addr as usize, section.new.sh_addr as usize);
        moves.push(section.old_end() as usize, section.new_end() as usize);
    }
    moves
}
