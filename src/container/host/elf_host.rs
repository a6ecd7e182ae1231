//! An ELF library, executable or object that holds bundles.
//!
//! ```text
//! .hip_fatbin          bundles, each at a multiple of 4096
//! .hipFatBinSegment    a record for each bundle, which points at it
//! ```

use super::no_bundles;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::elf::Elf;
use crate::container::rejection::Rejection;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

pub(crate) const BUNDLES: &str = ".hip_fatbin";
pub(crate) const RECORDS: &str = ".hipFatBinSegment";

record! {
    /// What a host passes to `__hipRegisterFatBinary`. The section [`RECORDS`] is a table of these.
    pub(crate) struct FatBinaryRecord, 24 bytes {
        magic: u32,
        version: u32,
        /// The address of the bundle.
        binary: u64,
        unused: u64,
    }
}

/// The sections that hold bundles, in file order. There is at least one.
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
    sort_disjoint(&mut found, |&section| section, "`.hip_fatbin` sections")?;
    if found.is_empty() {
        let names = elf.sections.iter().filter_map(|section| elf.name(section).ok());
        return Err(no_bundles::with_sections(file, names));
    }
    Ok(found)
}
