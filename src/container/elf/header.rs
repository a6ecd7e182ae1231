//! The header that an ELF file starts with.

use std::mem::offset_of;

use goblin::elf::Header;
use goblin::elf::header::{EI_DATA, ELFDATA2LSB, ELFMAG, ET_REL};

use crate::container::bytes::region::Region;
use crate::error::{Error, ErrorKind, Result};

pub(crate) const MAGIC: &[u8] = ELFMAG;

pub(crate) fn read_header(file: Region<'_>) -> Result<Header> {
    if !file.bytes.starts_with(MAGIC) {
        return Err(Error::malformed(file.start, "an ELF file should start here, but does not"));
    }
    let Ok(header) = goblin::elf::Elf::parse_header(file.bytes) else {
        let message = "the ELF header is incomplete; the file is truncated or damaged";
        return Err(Error::malformed(file.start, message));
    };
    if header.e_ident[EI_DATA] != ELFDATA2LSB {
        let message = "this ELF file is big-endian; only little-endian ones are read";
        return Err(Error::new(ErrorKind::Unsupported, message).at(file.start));
    }
    Ok(header)
}

/// The `e_machine` of a file whose header may be cut short. Both classes have it at the same place.
pub(crate) fn machine(file: Region<'_>) -> Option<u16> {
    let e_machine = offset_of!(goblin::elf64::header::Header, e_machine);
    file.read(e_machine as u64, "the machine").ok()
}

/// Whether an ELF file has program headers, and not right after its own. `start` is its first bytes.
pub(crate) fn has_displaced_segments(start: &[u8]) -> bool {
    read_header(Region::whole(start))
        .is_ok_and(|header| header.e_phnum > 0 && header.e_phoff != u64::from(header.e_ehsize))
}

/// Whether it is an object file, which a linker has yet to read.
pub(crate) fn is_unlinked(file: &[u8]) -> bool {
    read_header(Region::whole(file)).is_ok_and(|header| header.e_type == ET_REL)
}
