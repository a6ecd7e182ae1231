//! Giving each loaded section its new address.
//!
//! Sections keep their order and their alignment, and follow one another as lld would put them. There is
//! one exception. Code may reach past the end of one data section into the next, so the data sections of
//! a segment move as one block, unless a section between them changes its size.

use super::cursor::{Cursor, PAGE, congruent};
use super::image::Image;
use super::section::{Role, Section};

/// Sections that move by the same distance.
#[derive(Clone, Copy, Debug)]
struct Block {
    sections: usize,
    /// The largest alignment among them.
    alignment: u64,
}

/// Where a load segment started.
#[derive(Clone, Copy, Debug)]
struct SegmentStart {
    address: u64,
    page: u64,
}

pub(super) fn assign(image: &mut Image<'_>) {
    let mut cursor = Cursor::at(0);
    for load in &image.loads {
        let mut start = Some(match load.segment {
            Some(index) => SegmentStart {
                address: image.segments[index].p_vaddr,
                page: image.segments[index].p_align.max(PAGE),
            },
            None => {
                SegmentStart { address: image.sections[load.sections[0]].old.sh_addr, page: PAGE }
            }
        });
        let mut rest = &load.sections[..];
        while let Some(&first) = rest.first() {
            let block = first_block(rest, &image.sections);
            let old = image.sections[first].old.sh_addr;
            let new = match start.take() {
                Some(start) => first_in_segment(cursor, start, old, block.alignment),
                // No padding is left at the end of a segment for a section that is gone.
                None if image.sections[first].is_dropped => cursor.new,
                None => cursor.follow(old, block.alignment),
            };
            for &index in &rest[..block.sections] {
                let section = &mut image.sections[index];
                set_address(section, new + (section.old.sh_addr - old));
                cursor = Cursor { old: section.old_end(), new: section.new_end() };
            }
            rest = &rest[block.sections..];
        }
        // lld does not count the padding, which only fills up the page that it then skips.
        if let Some(&last) = load.sections.last()
            && is_page_padding(&image.sections[last])
        {
            let padding = &image.sections[last];
            cursor = Cursor { old: padding.old.sh_addr, new: padding.new.sh_addr };
        }
    }
}

/// The block that starts with the first of `members`.
fn first_block(members: &[usize], sections: &[Section<'_>]) -> Block {
    let first = &sections[members[0]];
    let mut block = Block { sections: 1, alignment: first.alignment() };
    if first.role != Role::Data {
        return block;
    }
    let mut alignment = block.alignment;
    for (position, &index) in members.iter().enumerate() {
        let section = &sections[index];
        if section.new.sh_size != section.old.sh_size || section.role == Role::RelroPadding {
            break;
        }
        alignment = alignment.max(section.alignment());
        if section.role == Role::Data {
            block = Block { sections: position + 1, alignment };
        }
    }
    block
}

/// The new address of the first section of a segment, which was at `old`.
fn first_in_segment(cursor: Cursor, start: SegmentStart, old: u64, alignment: u64) -> u64 {
    if !cursor.has_moved() {
        return old;
    }
    let in_next_page = Cursor {
        old: same_offset_in_next_page(cursor.old, start.page),
        new: same_offset_in_next_page(cursor.new, start.page),
    };
    if start.address == old && (in_next_page.old..in_next_page.old + alignment).contains(&old) {
        return in_next_page.follow(old, alignment);
    }
    // Some other rule put it there. It stays if it can, and otherwise moves by whole pages.
    let lowest = cursor.new.next_multiple_of(start.page) + (old - start.address);
    congruent(lowest.max(old), old, start.page.max(alignment))
}

/// lld starts a segment here, so that the file needs no padding.
fn same_offset_in_next_page(address: u64, page: u64) -> u64 {
    address.next_multiple_of(page) + address % page
}

fn set_address(section: &mut Section<'_>, address: u64) {
    section.new.sh_addr = address;
    if is_page_padding(section) {
        section.new.sh_size = address.next_multiple_of(PAGE) - address;
    }
}

fn is_page_padding(section: &Section<'_>) -> bool {
    section.role == Role::RelroPadding
        && section.old_end() == section.old.sh_addr.next_multiple_of(PAGE)
}
