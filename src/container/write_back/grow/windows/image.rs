//! A 64-bit image, with what its optional header leads to.

use super::coff::{Coff, raw_data};
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::host::pe::{self, PE32_PLUS_MAGIC};
use crate::container::host::pe_records::{DataDirectory, OptionalHeader64, SectionHeader};
use crate::container::write_back::grow::obstacle::Obstacle;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// An image whose sections are less aligned than this must have each at the same offset as its RVA.
const PAGE: u32 = 4096;
const LARGEST_FILE_ALIGNMENT: u32 = 1 << 16;

/// The indexes of the data directories that are read.
#[derive(Clone, Copy, Debug)]
pub(super) enum Directory {
    Exports = 0,
    /// This one has an offset in the file, where the others have an RVA.
    Certificates = 4,
    BaseRelocations = 5,
    Debug = 6,
}

#[derive(Debug)]
pub(super) struct Image<'a> {
    pub coff: Coff<'a>,
    pub header: OptionalHeader64,
    /// The offset of that header in the outermost buffer.
    pub header_start: usize,
    directories: Region<'a>,
}

impl<'a> Image<'a> {
    pub fn read(file: Region<'a>, limits: &Limits) -> Result<Self> {
        const WHAT: &str = "the optional header";
        let coff = Coff::read(file, limits)?;
        let start = pe::optional_header(file).unwrap_or(0);
        let mut rest = file.part(start, coff.tables.sections - start, WHAT)?;
        if rest.read::<u16>(0, WHAT)? != PE32_PLUS_MAGIC {
            return Err(Obstacle::Narrow.at(file.start));
        }
        let header_start = rest.start;
        let header: OptionalHeader64 = rest.take_record(WHAT)?;
        let size = u64::from(header.number_of_rva_and_sizes) * DataDirectory::SIZE as u64;
        let directories = rest.take(size, "the data directories")?;
        let image = Self { coff, header, header_start, directories };
        if !image.is_sound() {
            return Err(Obstacle::UnknownLayout.at(file.start));
        }
        Ok(image)
    }

    /// Whether the sections follow the headers and each other in memory, and are aligned in the file.
    fn is_sound(&self) -> bool {
        let OptionalHeader64 { section_alignment, file_alignment, size_of_headers, .. } =
            self.header;
        let has_sound_header = section_alignment.is_power_of_two()
            && section_alignment >= PAGE.max(file_alignment)
            && file_alignment.is_power_of_two()
            && file_alignment <= LARGEST_FILE_ALIGNMENT
            && u64::from(size_of_headers) >= self.coff.headers_end();
        if !has_sound_header {
            return false;
        }
        let mut previous_end = u64::from(size_of_headers);
        for section in &self.coff.sections {
            let raw = raw_data(section);
            let is_placed = raw.start >= size_of_headers.into()
                && raw.end <= self.coff.file.len() as u64
                && (raw.start | raw.end).is_multiple_of(file_alignment.into());
            if u64::from(section.virtual_address) < previous_end || !(raw.is_empty() || is_placed) {
                return false;
            }
            previous_end = self.end_in_memory(section);
        }
        true
    }

    /// The RVA at which the next section may start.
    pub fn end_in_memory(&self, section: &SectionHeader) -> u64 {
        let size =
            if section.virtual_size == 0 { section.size_of_raw_data } else { section.virtual_size };
        let end = u64::from(section.virtual_address) + u64::from(size);
        end.next_multiple_of(self.header.section_alignment.into())
    }

    /// A directory that is not empty, with its offset in the outermost buffer.
    pub fn directory(&self, which: Directory) -> Option<(usize, DataDirectory)> {
        let (start, directory) = self.directories.table::<DataDirectory>().nth(which as usize)?;
        if directory.size == 0 { None } else { Some((start, directory)) }
    }

    /// The bytes of a directory. They are empty if the image has none.
    pub fn contents_of(&self, which: Directory) -> Result<Region<'a>> {
        match self.directory(which) {
            Some((_, directory)) => {
                self.at(directory.virtual_address.into(), directory.size.into())
            }
            None => Ok(Region::empty_at(self.coff.file.start)),
        }
    }

    /// The index of the last section that starts at or before `rva`.
    pub fn section_at(&self, rva: u64) -> Option<usize> {
        let sections = &self.coff.sections;
        sections.partition_point(|section| u64::from(section.virtual_address) <= rva).checked_sub(1)
    }

    /// The bytes that are loaded at `rva`.
    pub fn at(&self, rva: u64, size: u64) -> Result<Region<'a>> {
        let Some(index) = self.section_at(rva) else {
            let message =
                format!("a table is at {rva:#x}, where no section is; the file is damaged");
            return Err(Error::malformed(self.header_start, message));
        };
        let section = &self.coff.sections[index];
        let offset = rva - u64::from(section.virtual_address);
        self.coff.data(section)?.part(offset, size, "what a table of the image leads to")
    }
}
