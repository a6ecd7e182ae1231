//! An ELF library, executable or object that holds bundles.
//!
//! ```text
//! .hip_fatbin          bundles, each at a multiple of 4096
//! .hipFatBinSegment    for each bundle: u32 magic, u32 version, a pointer to it, 8 spare bytes
//! ```

use super::no_bundles;
use crate::container::bytes::region::{Region, check_disjoint};
use crate::container::elf::Elf;
use crate::container::rejection::Rejection;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;

pub(crate) const BUNDLES: &str = ".hip_fatbin";
pub(crate) const RECORDS: &str = ".hipFatBinSegment";
pub(crate) const RECORD_SIZE: usize = 24;
pub(crate) const RECORD_POINTER: usize = 8;

pub(crate) fn bundle_sections<'a>(
    file: Region<'a>,
    limits: &Limits,
) -> Result<Vec<Region<'a>>, Rejection> {
    let elf = Elf::parse(file, limits)?;
    if elf.sections.is_empty() {
        let message = "this ELF file has no section table, so any GPU code in it cannot be found; give a copy that still has its sections";
        return Err(Error::new(ErrorKind::NoGpuCode, message).at(file.start).into());
    }
    let mut found = elf.data_of_all(BUNDLES)?;
    sort_by_place(&mut found, |section| section.start);
    check_disjoint(found.iter().copied(), "`.hip_fatbin` sections")?;
    if found.is_empty() {
        return Err(no_bundles::with_sections(
            file,
            elf.sections.iter().filter_map(|section| elf.name(section).ok()),
        ));
    }
    Ok(found)
}
