//! Laying out OpenMP's images again, and updating what leads to them.
//!
//! A linked host has a `__tgt_device_image` for each image, which starts with two pointers: to the start
//! and the end of its code or, before LLVM 18, of the whole image. An end alone cannot be told from the start
//! of what follows it, so only such pairs are updated.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use goblin::elf::section_header::SHT_RELA;
use goblin::elf::sym::{STT_SECTION, st_type};

use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::rope::Rope;
use crate::container::elf::{Elf, RelocationTable, SHT_RELR, Section};
use crate::container::offload::image::{self, Image, NewImage};
use crate::container::write_back::elf_pointers::is_address;
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::Result;

const POINTER_SIZE: u64 = 8;

/// An image, or its code, with its addresses before and after.
#[derive(Clone, Debug)]
struct Span {
    /// The offset of the image in the outermost buffer.
    image: usize,
    old_end: u64,
    new: Range<u64>,
}

/// A field that the loader fills in with an address.
#[derive(Clone, Copy, Debug)]
struct Pointer {
    /// Where the file has that address, in the outermost buffer.
    field: usize,
    value: u64,
}

#[derive(Debug)]
pub(super) struct Images<'e, 'a> {
    elf: &'e Elf<'a>,
    section: Section<'a>,
    /// The section's addresses before, and its first one after. In an object file they count from 0.
    old_addresses: Range<u64>,
    new_address: u64,
    /// By the old address of each.
    spans: BTreeMap<u64, Span>,
    pub contents: Rope,
}

impl<'e, 'a> Images<'e, 'a> {
    pub fn lay_out(
        elf: &'e Elf<'a>,
        section: Section<'a>,
        old: &[Image],
        mut changed: BTreeMap<usize, NewImage>,
        new_address: Option<u64>,
    ) -> Self {
        let old_address = elf.base_of(section.index);
        let mut images = Self {
            elf,
            section,
            old_addresses: old_address..old_address + section.data.len() as u64,
            new_address: new_address.unwrap_or(old_address),
            spans: BTreeMap::new(),
            contents: Rope::default(),
        };
        for image in old {
            let new = changed.remove(&image.range.start).unwrap_or_else(|| image.unchanged());
            images.contents.align_to(image::ALIGNMENT);
            images.add_span(image, &image.range, 0..new.bytes.len());
            images.add_span(image, &image.entry.data, new.code);
            images.contents.append(&new.bytes);
        }
        images
    }

    /// `old` is in the outermost buffer, and `new` counts from the end of the contents so far.
    fn add_span(&mut self, image: &Image, old: &Range<usize>, new: Range<usize>) {
        let old_start = self.old_addresses.start + (old.start - self.section.data.start) as u64;
        let base = self.new_address + self.contents.len() as u64;
        let span = Span {
            image: image.range.start,
            old_end: old_start + old.len() as u64,
            new: base + new.start as u64..base + new.end as u64,
        };
        self.spans.insert(old_start, span);
    }

    /// Fails unless each image has a pair of pointers, and nothing else leads into the section.
    pub fn update_pointers(&self, edits: &mut Edits) -> Result<()> {
        let pointers = self.pointers()?;
        let mut reached = BTreeSet::new();
        let mut ends = BTreeSet::new();
        for (&address, start) in &pointers {
            if ends.contains(&address) || !self.old_addresses.contains(&start.value) {
                continue;
            }
            let end_address = address.wrapping_add(POINTER_SIZE);
            match (self.spans.get(&start.value), pointers.get(&end_address)) {
                (Some(span), Some(end)) if end.value == span.old_end => {
                    edits.overwrite(start.field, &span.new.start.to_le_bytes());
                    edits.overwrite(end.field, &span.new.end.to_le_bytes());
                    ends.insert(end_address);
                    reached.insert(span.image);
                }
                _ => return Err(Obstacle::StrayPointer.at(start.field)),
            }
        }
        match self.spans.values().find(|span| !reached.contains(&span.image)) {
            // A linker reads the images of an object file from their headers.
            Some(span) if !self.elf.is_unlinked() => Err(Obstacle::NoImageEntry.at(span.image)),
            _ => Ok(()),
        }
    }

    /// The host's pointers, by their own addresses. Fails if a relocation counts from a symbol of the section.
    fn pointers(&self) -> Result<BTreeMap<u64, Pointer>> {
        let mut pointers = BTreeMap::new();
        for header in &self.elf.sections {
            if header.sh_type == SHT_RELR {
                self.elf.visit_relr(header, |address, field| {
                    let value = u64::from_bytes(field.bytes);
                    pointers.insert(address, Pointer { field: field.start, value });
                })?;
            }
            if header.sh_type != SHT_RELA {
                continue;
            }
            let table = RelocationTable::read(self.elf, header)?;
            let symbols = table.symbols()?;
            for relocation in table.entries() {
                let field = relocation.addend_field();
                if relocation.r_sym != 0 {
                    if symbols.of(&relocation)?.st_shndx == self.section.index {
                        return Err(Obstacle::StrayPointer.at(field));
                    }
                } else if is_address(self.elf, &relocation) {
                    let value = relocation.added_to(0);
                    pointers.insert(relocation.r_offset, Pointer { field, value });
                }
            }
        }
        Ok(pointers)
    }

    pub fn update_symbols(&self, edits: &mut Edits) -> Result<()> {
        let distance = self.new_address.wrapping_sub(self.old_addresses.start);
        for (start, mut symbol) in self.elf.symbol_records()? {
            if usize::from(symbol.st_shndx) != self.section.index {
                continue;
            }
            match self.spans.get(&symbol.st_value) {
                Some(span) if st_type(symbol.st_info) != STT_SECTION => {
                    symbol.st_value = span.new.start;
                    symbol.st_size = span.new.end - span.new.start;
                }
                _ => symbol.st_value = symbol.st_value.wrapping_add(distance),
            }
            edits.overwrite(start, &symbol.to_bytes());
        }
        Ok(())
    }
}
