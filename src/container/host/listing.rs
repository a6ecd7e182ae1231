//! Listing the sections of a host of either kind.

use super::pe;
use super::sections::{HostSection, HostSections, is_for_gpu_code};
use crate::container::bytes::region::Region;
use crate::container::elf::Elf;
use crate::container::format::Format;
use crate::error::Result;
use crate::limits::Limits;

/// `None` if the file has no section table.
pub(crate) fn sections<'a>(
    file: Region<'a>,
    format: Format,
    limits: &Limits,
) -> Result<Option<HostSections<'a>>> {
    let mut listed = Vec::new();
    if format == Format::Elf {
        let elf = Elf::parse(file, limits)?;
        if elf.sections.is_empty() {
            return Ok(None);
        }
        for section in &elf.sections {
            add(&mut listed, file, elf.name(section)?, elf.data(section))?;
        }
    } else {
        for (header, name) in pe::Tables::read(file)?.named_sections(file, limits)? {
            add(&mut listed, file, name, pe::bundle_data(&header, file))?;
        }
    }
    Ok(Some(HostSections::sort(listed)?))
}

/// Damage to a section that is not for GPU code is no reason to fail.
fn add<'a>(
    listed: &mut Vec<HostSection<'a>>,
    file: Region<'a>,
    name: &[u8],
    data: Result<Region<'a>>,
) -> Result<()> {
    match data {
        Ok(data) => listed.push(HostSection { name: file.around(name), data }),
        Err(error) if is_for_gpu_code(name) => return Err(error),
        Err(_) => {}
    }
    Ok(())
}
