//! Moving the section of a DLL or program above its others.
//!
//! ```text
//! before  | .text | .hipFatB | .hip_fat | .reloc |          .debug_info |
//! after   | .text | .hipFatB | .hip_gap | .reloc | .hip_fat | .debug_info |
//! ```
//!
//! Windows loads no image that has a hole between its sections. So the old addresses become a section of
//! zeroed memory, with no bytes in the file. For the same reason DWARF's sections stay last, where `strip`
//! can take them off; nothing counts on their addresses. A section that is last already just gets longer.

use std::mem::offset_of;

use super::coff::{Shift, Shifts, raw_data};
use super::image::{Directory, Image};
use super::{image_pointers, symbols};
use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::host::pe_records::{
    CoffHeader, DebugDirectory, OptionalHeader64, SectionHeader,
};
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::container::write_back::grow::pack;
use crate::container::write_back::packing::{NewBundle, Packing};
use crate::error::Result;
use crate::limits::Limits;

const GAP_NAME: [u8; 8] = *b".hip_gap";
const IMAGE_SCN_CNT_UNINITIALIZED_DATA: u32 = 0x80;
const IMAGE_SCN_MEM_READ: u32 = 0x4000_0000;
/// The specification allows an image 2 GiB of memory.
const LARGEST_IMAGE: u64 = 1 << 31;
/// The symbols' section numbers are signed.
const MOST_SECTIONS: usize = i16::MAX as usize;

pub(crate) fn grow(file: Region<'_>, bundles: &[NewBundle], limits: &Limits) -> Result<Edits> {
    let image = Image::read(file, limits)?;
    let transplant = Transplant::plan(&image)?;
    let pointers = image_pointers::find(&image, bundles)?;
    let packing = pack(bundles, &pointers, image.header.image_base.wrapping_add(transplant.rva))?;

    let mut edits = Edits::default();
    packing.update_pointers(&pointers, &mut edits);
    image_pointers::update_exports(&image, pointers.section, &packing, &mut edits)?;
    transplant.update_symbols(pointers.section.address, &packing, &mut edits)?;
    transplant.apply(packing.contents, &mut edits)?;
    Ok(edits)
}

/// Where the section goes. None of this depends on its size.
#[derive(Debug)]
struct Transplant<'i, 'a> {
    image: &'i Image<'a>,
    /// Its new index in the table.
    index: usize,
    rva: u64,
    /// The old offset at which its new bytes go in.
    insert_at: u64,
    /// The bytes by which the headers grow, to have room for one more section.
    header_growth: u32,
}

impl<'i, 'a> Transplant<'i, 'a> {
    fn plan(image: &'i Image<'a>) -> Result<Self> {
        let coff = &image.coff;
        let debug_sections =
            coff.names.iter().rev().take_while(|name| name.starts_with(b".debug_"));
        let fixed = &coff.sections[..coff.sections.len() - debug_sections.count()];
        let insert_at = fixed.iter().map(|section| raw_data(section).end).max().unwrap_or(0);
        let is_parted =
            |section| raw_data(section).start < insert_at && insert_at < raw_data(section).end;
        if coff.sections.iter().any(is_parted) || (1..insert_at).contains(&coff.tables.symbols) {
            return Err(Obstacle::UnknownLayout.at(coff.file.start));
        }
        let last = fixed.len() - 1;
        if last == coff.bundles {
            let rva = fixed[last].virtual_address.into();
            return Ok(Self { image, index: last, rva, insert_at, header_growth: 0 });
        }
        let rva = image.end_in_memory(&fixed[last]);
        Ok(Self { image, index: last + 1, rva, insert_at, header_growth: header_growth(image)? })
    }

    fn adds_section(&self) -> bool {
        self.index != self.image.coff.bundles
    }

    /// `old_address` is that of the section.
    fn update_symbols(&self, old_address: u64, packing: &Packing, edits: &mut Edits) -> Result<()> {
        let new_address = self.image.header.image_base.wrapping_add(self.rva);
        for symbol in symbols::read(&self.image.coff)? {
            if symbol.section == self.image.coff.bundles {
                let address = packing.new_address(old_address.wrapping_add(symbol.value.into()));
                symbol.set_value(address.wrapping_sub(new_address), edits);
                symbol.set_section(self.index, edits);
            } else if self.adds_section() && symbol.section >= self.index {
                symbol.set_section(symbol.section + 1, edits);
            }
        }
        Ok(())
    }

    fn apply(&self, mut contents: Rope, edits: &mut Edits) -> Result<()> {
        let Image { coff, header, .. } = self.image;
        let old = raw_data(&coff.sections[coff.bundles]);
        let virtual_size = contents.len();
        contents.align_to(header.file_alignment as usize);
        let shifts = vec![
            Shift { from: header.size_of_headers.into(), distance: self.header_growth.into() },
            Shift { from: old.end, distance: -((old.end - old.start) as i64) },
            Shift { from: self.insert_at, distance: contents.len() as i64 },
        ];
        let shifts = Shifts::of(coff.file, shifts)?;

        let moved = SectionHeader {
            virtual_size: virtual_size as u32,
            size_of_raw_data: contents.len() as u32,
            pointer_to_raw_data: shifts.apply(self.insert_at as u32) - contents.len() as u32,
            ..coff.sections[coff.bundles]
        };
        let mut sections = self.sections(moved, &shifts);
        let size_of_image = self.assign_addresses(&mut sections)?;
        coff.write_tables(&sections, &shifts, edits);
        self.update_headers(&sections, size_of_image, edits);
        self.update_directories(&shifts, edits)?;
        edits.replace(coff.in_buffer(old), &[]);
        edits.splice(coff.in_buffer(self.insert_at..self.insert_at), contents);
        Ok(())
    }

    /// The new table, with `moved` for the section of the bundles.
    fn sections(&self, moved: SectionHeader, shifts: &Shifts) -> Vec<SectionHeader> {
        let coff = &self.image.coff;
        let mut sections = coff.sections.clone();
        for section in &mut sections {
            shifts.apply_to(section);
        }
        let old = &mut sections[coff.bundles];
        if !self.adds_section() {
            *old = moved;
            return sections;
        }
        old.name = GAP_NAME;
        old.size_of_raw_data = 0;
        old.pointer_to_raw_data = 0;
        old.characteristics = IMAGE_SCN_CNT_UNINITIALIZED_DATA | IMAGE_SCN_MEM_READ;
        sections.insert(self.index, moved);
        sections
    }

    /// Gives an RVA to the section of the bundles and to those after it. Returns the image's size.
    fn assign_addresses(&self, sections: &mut [SectionHeader]) -> Result<u32> {
        let mut next = self.rva;
        for section in &mut sections[self.index..] {
            section.virtual_address = next as u32;
            next = self.image.end_in_memory(section).max(next);
            if next > LARGEST_IMAGE {
                return Err(Obstacle::TooLarge.at(self.image.coff.file.start));
            }
        }
        Ok(next as u32)
    }

    fn update_headers(&self, sections: &[SectionHeader], size_of_image: u32, edits: &mut Edits) {
        let Image { coff, header, header_start, .. } = self.image;
        let mut set =
            |field: usize, value: u32| edits.overwrite(header_start + field, &value.to_le_bytes());
        let initialized = header
            .size_of_initialized_data
            .saturating_sub(coff.sections[coff.bundles].size_of_raw_data)
            .saturating_add(sections[self.index].size_of_raw_data);
        let size_of_headers = header.size_of_headers + self.header_growth;
        set(offset_of!(OptionalHeader64, size_of_initialized_data), initialized);
        set(offset_of!(OptionalHeader64, size_of_image), size_of_image);
        set(offset_of!(OptionalHeader64, size_of_headers), size_of_headers);

        let count = header_start - CoffHeader::SIZE + offset_of!(CoffHeader, number_of_sections);
        edits.overwrite(count, &(sections.len() as u16).to_le_bytes());
        if self.adds_section() {
            // The longer table takes its bytes from the padding that follows it.
            let taken = taken_padding(self.image);
            let added = (taken.len() + self.header_growth as usize) - SectionHeader::SIZE;
            edits.replace(taken.range(), &vec![0; added]);
        }
    }

    /// Two directories have offsets in the file. A signature is kept, though it no longer holds.
    fn update_directories(&self, shifts: &Shifts, edits: &mut Edits) -> Result<()> {
        if let Some((start, directory)) = self.image.directory(Directory::Certificates) {
            edits.overwrite(start, &shifts.apply(directory.virtual_address).to_le_bytes());
        }
        for (start, entry) in self.image.contents_of(Directory::Debug)?.table::<DebugDirectory>() {
            let field = start + offset_of!(DebugDirectory, pointer_to_raw_data);
            edits.overwrite(field, &shifts.apply(entry.pointer_to_raw_data).to_le_bytes());
        }
        Ok(())
    }
}

/// As much of the padding after the table of sections as one more entry would take.
fn taken_padding<'a>(image: &Image<'a>) -> Region<'a> {
    let start = image.coff.headers_end();
    let end = (start + SectionHeader::SIZE as u64).min(image.header.size_of_headers.into());
    image.coff.file.at(image.coff.in_buffer(start..end))
}

/// By how many bytes the headers must grow for one more section. They must end before the first one.
fn header_growth(image: &Image<'_>) -> Result<u32> {
    let Image { coff, header, .. } = image;
    let padding = taken_padding(image);
    let missing = (SectionHeader::SIZE - padding.len()) as u32;
    let growth = missing.next_multiple_of(header.file_alignment);
    let has_room = padding.without_leading_zeros().len() == 0
        && header.size_of_headers.saturating_add(growth) <= coff.sections[0].virtual_address
        && coff.sections.len() < MOST_SECTIONS;
    if has_room { Ok(growth) } else { Err(Obstacle::NoRoomForSection.at(padding.start)) }
}
