//! The addresses in `.dynamic`. Hash tables hold only indexes of symbols, so they move as they are.

use goblin::elf::dynamic::{
    DT_BIND_NOW, DT_DEBUG, DT_FINI, DT_FINI_ARRAY, DT_FINI_ARRAYSZ, DT_FLAGS, DT_FLAGS_1,
    DT_GNU_HASH, DT_HASH, DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, DT_JMPREL, DT_NEEDED, DT_NULL,
    DT_PLTGOT, DT_PLTREL, DT_PLTRELSZ, DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, DT_RELA, DT_RELACOUNT,
    DT_RELAENT, DT_RELASZ, DT_RPATH, DT_RUNPATH, DT_SONAME, DT_STRSZ, DT_STRTAB, DT_SYMBOLIC,
    DT_SYMENT, DT_SYMTAB, DT_TEXTREL, DT_VERDEF, DT_VERDEFNUM, DT_VERNEED, DT_VERNEEDNUM,
    DT_VERSYM,
};
use goblin::elf::section_header::SHT_DYNAMIC;

use super::image::Image;
use super::refusal::not_understood;
use crate::container::bytes::record::Record;
use crate::container::elf::DynamicEntry;
use crate::error::Result;

pub(super) fn fix_up(image: &mut Image<'_>) -> Result<()> {
    for index in image.sections_of_type(SHT_DYNAMIC) {
        let mut bytes = Vec::new();
        for (at, mut entry) in image.sections[index].entries::<DynamicEntry>()? {
            if entry.d_tag == DT_NULL {
                break;
            }
            entry.d_val = new_value(image, entry, at)?;
            entry.append_to(&mut bytes);
        }
        image.sections[index].overwrite(0, &bytes)?;
    }
    Ok(())
}

fn new_value(image: &Image<'_>, entry: DynamicEntry, at: usize) -> Result<u64> {
    match entry.d_tag {
        DT_HASH | DT_GNU_HASH | DT_STRTAB | DT_SYMTAB | DT_RELA | DT_JMPREL | DT_PLTGOT
        | DT_INIT | DT_FINI | DT_INIT_ARRAY | DT_FINI_ARRAY | DT_PREINIT_ARRAY | DT_VERSYM
        | DT_VERDEF | DT_VERNEED => match image.place_at(entry.d_val) {
            Some(place) => Ok(image.value_of(place)),
            // The table is empty.
            None => Ok(image.new_address(entry.d_val)),
        },
        DT_NEEDED | DT_SONAME | DT_RPATH | DT_RUNPATH | DT_STRSZ | DT_SYMENT | DT_RELASZ
        | DT_RELAENT | DT_RELACOUNT | DT_PLTREL | DT_PLTRELSZ | DT_INIT_ARRAYSZ
        | DT_FINI_ARRAYSZ | DT_PREINIT_ARRAYSZ | DT_VERDEFNUM | DT_VERNEEDNUM | DT_SYMBOLIC
        | DT_TEXTREL | DT_BIND_NOW | DT_DEBUG | DT_FLAGS | DT_FLAGS_1 => Ok(entry.d_val),
        tag => Err(not_understood(at, format_args!("the dynamic tag {tag:#x} is not known"))),
    }
}
