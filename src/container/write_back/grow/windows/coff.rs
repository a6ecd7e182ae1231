//! What images and object files share: the table of sections, and the offsets that lead into the file.

use std::ops::Range;

use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::host::hip::{BUNDLES, RECORDS};
use crate::container::host::pe::{self, Tables};
use crate::container::host::pe_records::SectionHeader;
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::Result;
use crate::limits::Limits;

#[derive(Debug)]
pub(super) struct Coff<'a> {
    pub file: Region<'a>,
    pub tables: Tables,
    pub sections: Vec<SectionHeader>,
    pub names: Vec<&'a [u8]>,
    /// The index of the section of the bundles.
    pub bundles: usize,
}

impl<'a> Coff<'a> {
    /// Fails unless the file has one section of bundles, whose bytes are its own.
    pub fn read(file: Region<'a>, limits: &Limits) -> Result<Self> {
        let tables = Tables::read(file)?;
        let (sections, names): (Vec<_>, Vec<_>) =
            tables.named_sections(file, limits)?.into_iter().unzip();
        let mut found = (0..names.len()).filter(|&index| pe::is_named(names[index], BUNDLES));
        let (Some(bundles), None) = (found.next(), found.next()) else {
            return Err(Obstacle::SeveralSections.at(file.start));
        };
        let coff = Self { file, tables, sections, names, bundles };
        let own = raw_data(&coff.sections[bundles]);
        if own.start < coff.headers_end() || own.end > file.len() as u64 || !coff.is_alone_in(&own)
        {
            return Err(Obstacle::UnknownLayout.at(file.start));
        }
        Ok(coff)
    }

    /// Whether no other section, and no symbol or name, has any of these bytes.
    fn is_alone_in(&self, own: &Range<u64>) -> bool {
        let overlaps = |other: Range<u64>| other.start < own.end && own.start < other.end;
        let sections_over = self.sections.iter().filter(|other| overlaps(raw_data(other)));
        sections_over.count() == 1 && !overlaps(self.tables.symbols..self.tables.strings + 1)
    }

    /// The end of the table of sections.
    pub fn headers_end(&self) -> u64 {
        self.tables.sections + (self.sections.len() * SectionHeader::SIZE) as u64
    }

    /// Whether the section at `index` has the records that register the bundles.
    pub fn has_records(&self, index: usize) -> bool {
        pe::is_named(self.names[index], RECORDS)
    }

    pub fn data(&self, section: &SectionHeader) -> Result<Region<'a>> {
        let bytes = raw_data(section);
        self.file.part(bytes.start, bytes.end - bytes.start, "a section")
    }

    /// A range of the file as one of the outermost buffer.
    pub fn in_buffer(&self, range: Range<u64>) -> Range<usize> {
        self.file.start + range.start as usize..self.file.start + range.end as usize
    }

    /// Writes a table of `sections` over the old one, and moves the header's pointer to the symbols.
    pub fn write_tables(&self, sections: &[SectionHeader], shifts: &Shifts, edits: &mut Edits) {
        let mut table = Vec::new();
        for section in sections {
            section.append_to(&mut table);
        }
        let start = self.tables.sections;
        edits.replace(self.in_buffer(start..self.headers_end()), &table);
        let symbols = shifts.apply(self.tables.symbols as u32);
        edits.overwrite(
            self.file.start + self.tables.symbols_field as usize,
            &symbols.to_le_bytes(),
        );
    }
}

/// The bytes of a section in the file. One that is only zeroed memory has none.
pub(super) fn raw_data(section: &SectionHeader) -> Range<u64> {
    let start = u64::from(section.pointer_to_raw_data);
    if start == 0 { 0..0 } else { start..start + u64::from(section.size_of_raw_data) }
}

/// From the old offset `from` on, the file's bytes move by `distance`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub from: u64,
    pub distance: i64,
}

/// All the shifts of one file, whose new size is known to fit in 32 bits.
#[derive(Debug)]
pub(super) struct Shifts(Vec<Shift>);

impl Shifts {
    pub fn of(file: Region<'_>, shifts: Vec<Shift>) -> Result<Self> {
        let growth: i64 = shifts.iter().map(|shift| shift.distance).sum();
        if u32::try_from(file.len() as i64 + growth).is_err() {
            return Err(Obstacle::TooLarge.at(file.start));
        }
        Ok(Self(shifts))
    }

    /// No shift starts at 0, so an offset of 0, which stands for none, stays.
    pub fn apply(&self, old: u32) -> u32 {
        let mut new = i64::from(old);
        for shift in &self.0 {
            if u64::from(old) >= shift.from {
                new += shift.distance;
            }
        }
        new as u32
    }

    pub fn apply_to(&self, section: &mut SectionHeader) {
        section.pointer_to_raw_data = self.apply(section.pointer_to_raw_data);
        section.pointer_to_relocations = self.apply(section.pointer_to_relocations);
        section.pointer_to_linenumbers = self.apply(section.pointer_to_linenumbers);
    }
}
