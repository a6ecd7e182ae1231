//! A Windows image or object file that holds bundles.
//!
//! ```text
//! image     MZ, at 0x3c the offset of PE\0\0, the COFF header, the optional header, sections
//! object    the COFF header or its "big" form, sections; long names follow the symbols
//! ```

use std::mem::offset_of;

use super::pe_records::{
    BigObjectHeader, CoffHeader, DataDirectory, DosHeader, OptionalHeader64, SectionHeader,
};
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::error::Result;
use crate::limits::Limits;

/// x86, x86-64, ARM64 and ARM64EC.
const MACHINES: [u16; 4] = [0x14c, 0x8664, 0xaa64, 0xa641];
const PE_SIGNATURE: [u8; 4] = *b"PE\0\0";
const BIG_OBJECT_SIGNATURE: [u8; 4] = [0, 0, 0xff, 0xff];
/// The first bytes of a big object's class id.
const BIG_OBJECT_CLASS: [u8; 4] = [0xc7, 0xa1, 0xba, 0xd1];
pub(crate) const SYMBOL_SIZE: u64 = 18;
const BIG_SYMBOL_SIZE: u64 = 20;

/// The optional header of a 64-bit image starts with this.
pub(crate) const PE32_PLUS_MAGIC: u16 = 0x20b;
/// Offsets in the optional header. A 32-bit image has its checksum at the same one.
const CHECK_SUM: u64 = offset_of!(OptionalHeader64, check_sum) as u64;
const PE32_DIRECTORIES: u64 = 92;
const PE32_PLUS_DIRECTORIES: u64 = offset_of!(OptionalHeader64, number_of_rva_and_sizes) as u64;
/// The index of the data directory that has the signatures.
const CERTIFICATE_TABLE: usize = 4;

record! {
    /// The end of the optional header, as far as it is read.
    struct DataDirectories, 44 bytes {
        number_of_rva_and_sizes: u32,
        entries: [DataDirectory; CERTIFICATE_TABLE + 1],
    }
}

/// What either form of the COFF header says. Offsets count from the start of the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tables {
    pub machine: u16,
    pub sections: u64,
    section_count: u64,
    /// It is 0 if there are none.
    pub symbols: u64,
    /// The header's field that holds `symbols`.
    pub symbols_field: u64,
    pub symbol_size: u64,
    pub strings: u64,
}

impl Tables {
    pub fn read(file: Region<'_>) -> Result<Self> {
        if is_big_object(file) {
            let header: BigObjectHeader = file.read(0, "the COFF header")?;
            let symbols = u64::from(header.pointer_to_symbol_table);
            return Ok(Self {
                machine: header.machine,
                sections: BigObjectHeader::SIZE as u64,
                section_count: header.number_of_sections.into(),
                symbols,
                symbols_field: offset_of!(BigObjectHeader, pointer_to_symbol_table) as u64,
                symbol_size: BIG_SYMBOL_SIZE,
                strings: symbols + BIG_SYMBOL_SIZE * u64::from(header.number_of_symbols),
            });
        }
        let start = image_header(file).unwrap_or(0);
        let header: CoffHeader = file.read(start, "the COFF header")?;
        let symbols = u64::from(header.pointer_to_symbol_table);
        Ok(Self {
            machine: header.machine,
            sections: start + CoffHeader::SIZE as u64 + u64::from(header.size_of_optional_header),
            section_count: header.number_of_sections.into(),
            symbols,
            symbols_field: start + offset_of!(CoffHeader, pointer_to_symbol_table) as u64,
            symbol_size: SYMBOL_SIZE,
            strings: symbols + SYMBOL_SIZE * u64::from(header.number_of_symbols),
        })
    }

    /// The header and the name of each section.
    pub fn named_sections<'a>(
        self,
        file: Region<'a>,
        limits: &Limits,
    ) -> Result<Vec<(SectionHeader, &'a [u8])>> {
        let size = self.section_count * SectionHeader::SIZE as u64;
        let headers = file.part(self.sections, size, "the table of sections")?;
        limits.check_table("sections", self.section_count, headers.start)?;
        let mut sections = Vec::new();
        for (start, header) in headers.table::<SectionHeader>() {
            let name_field = headers.at(start..start + header.name.len());
            sections.push((header, section_name(name_field.bytes, file, self, limits)?));
        }
        Ok(sections)
    }
}

/// The offset of an image's COFF header, or `None` if the file is no image.
fn image_header(file: Region<'_>) -> Option<u64> {
    let dos: DosHeader = file.read(0, "the DOS header").ok()?;
    if dos.e_magic != *b"MZ" {
        return None;
    }
    let signature: [u8; 4] = file.read(dos.e_lfanew.into(), "the PE signature").ok()?;
    if signature != PE_SIGNATURE {
        return None;
    }
    Some(u64::from(dos.e_lfanew) + PE_SIGNATURE.len() as u64)
}

/// The offset of an image's optional header.
pub(crate) fn optional_header(file: Region<'_>) -> Option<u64> {
    Some(image_header(file)? + CoffHeader::SIZE as u64)
}

pub(crate) fn is_image(file: Region<'_>) -> bool {
    image_header(file).is_some()
}

fn is_big_object(file: Region<'_>) -> bool {
    let class_id = file.bytes.get(offset_of!(BigObjectHeader, class_id)..).unwrap_or_default();
    file.bytes.starts_with(&BIG_OBJECT_SIGNATURE) && class_id.starts_with(&BIG_OBJECT_CLASS)
}

pub(crate) fn is_object(file: Region<'_>) -> bool {
    if is_big_object(file) {
        return true;
    }
    let Ok(header) = file.read::<CoffHeader>(0, "the COFF header") else { return false };
    MACHINES.contains(&header.machine) && header.size_of_optional_header == 0
}

/// Whether a section's name is `full`, or the first 8 bytes of that, which are all that an image keeps.
pub(crate) fn is_named(name: &[u8], full: &str) -> bool {
    name == full.as_bytes() || name == &full.as_bytes()[..8]
}

/// A header's `field` has a short name, or a slash and the decimal offset of a long one.
fn section_name<'a>(
    field: &'a [u8],
    file: Region<'a>,
    tables: Tables,
    limits: &Limits,
) -> Result<&'a [u8]> {
    let name = &field[..memchr::memchr(0, field).unwrap_or(field.len())];
    if let Some(digits) = name.strip_prefix(b"/")
        && let Ok(digits) = str::from_utf8(digits)
        && let Ok(offset) = digits.parse()
    {
        let strings = file.rest(tables.strings, "the string table")?;
        return Ok(strings.name_at(offset, limits)?.bytes);
    }
    Ok(name)
}

pub(crate) fn bundle_data<'a>(header: &SectionHeader, file: Region<'a>) -> Result<Region<'a>> {
    let mut size = header.size_of_raw_data;
    // An image pads a section's data beyond what is loaded.
    if is_image(file) {
        size = size.min(header.virtual_size);
    }
    file.part(header.pointer_to_raw_data.into(), size.into(), "a section with GPU code")
}

pub(crate) fn is_signed(file: Region<'_>) -> bool {
    let Some(directories) = data_directories(file) else { return false };
    directories.number_of_rva_and_sizes as usize > CERTIFICATE_TABLE
        && directories.entries[CERTIFICATE_TABLE].size > 0
}

fn data_directories(file: Region<'_>) -> Option<DataDirectories> {
    let header = optional_header(file)?;
    let magic: u16 = file.read(header, "the optional header").ok()?;
    let offset = if magic == PE32_PLUS_MAGIC { PE32_PLUS_DIRECTORIES } else { PE32_DIRECTORIES };
    file.read(header + offset, "the data directories").ok()
}

/// The `CheckSum` field of an image, unless it is 0, which stands for none.
pub(crate) fn checksum_field(file: Region<'_>) -> Result<Option<Region<'_>>> {
    let Some(header) = optional_header(file) else { return Ok(None) };
    let field = file.part(header + CHECK_SUM, u32::SIZE as u64, "the checksum")?;
    Ok(if u32::from_bytes(field.bytes) == 0 { None } else { Some(field) })
}
