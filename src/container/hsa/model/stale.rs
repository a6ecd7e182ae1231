//! Sections that describe places in a way that the model cannot fix up.

use std::collections::HashSet;

use goblin::elf::section_header::{
    SHF_LINK_ORDER, SHT_DYNAMIC, SHT_DYNSYM, SHT_FINI_ARRAY, SHT_GNU_HASH, SHT_GNU_VERDEF,
    SHT_GNU_VERNEED, SHT_GNU_VERSYM, SHT_GROUP, SHT_HASH, SHT_INIT_ARRAY, SHT_NOBITS, SHT_NOTE,
    SHT_NULL, SHT_PREINIT_ARRAY, SHT_PROGBITS, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB,
};

use super::image::Image;
use super::refusal::not_understood;
use super::section::{DEBUG_FRAME, EH_FRAME, EH_FRAME_HDR, Role, Section};
use crate::error::Result;
use crate::text::Text;

const SHT_LLVM_LINKER_OPTIONS: u32 = 0x6fff_4c01;
pub(super) const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
const SHT_LLVM_DEPENDENT_LIBRARIES: u32 = 0x6fff_4c04;
const SHT_LLVM_BB_ADDR_MAP: u32 = 0x6fff_4c0a;
const SHT_LLVM_LTO: u32 = 0x6fff_4c0c;

/// Whether anything is at another place than debug information and unwind tables say.
pub(super) fn has_anything_moved(image: &Image<'_>) -> bool {
    for section in &image.sections {
        let is_described = matches!(section.role, Role::Code | Role::Data);
        let counts_from_itself = matches!(section.name, EH_FRAME | EH_FRAME_HDR);
        if (is_described || counts_from_itself) && (section.is_rearranged() || section.shift() != 0)
        {
            return true;
        }
    }
    false
}

/// Drops the debug information. Unwind tables are not its business.
pub(super) fn drop_debug_information(image: &mut Image<'_>) {
    let is_linked = image.is_linked();
    let names = usize::from(image.header.e_shstrndx);
    for (index, section) in image.sections.iter_mut().enumerate().skip(1) {
        if index != names && section.role == Role::Table && describes_places(section, is_linked) {
            section.mark_dropped();
        }
    }
}

fn describes_places(section: &Section<'_>, is_linked: bool) -> bool {
    if section.old.sh_type == SHT_LLVM_BB_ADDR_MAP {
        return true;
    }
    match section.name {
        DEBUG_FRAME => false,
        b".gdb_index" | b".gnu_debuglink" | b".gnu_debugdata" | b".AMDGPU.disasm" => true,
        // It has the address of each function, for which an object file has relocations.
        b".stack_sizes" => is_linked,
        name => name.starts_with(b".debug_") || name.starts_with(b".zdebug_"),
    }
}

/// The names of the dropped sections, each once.
pub(super) fn dropped_names(image: &Image<'_>) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for section in &image.sections {
        if section.is_dropped && seen.insert(section.name) {
            names.push(Text::new(section.name).to_string());
        }
    }
    names
}

/// Drops the sections that only serve a dropped one, such as its relocations.
pub(super) fn drop_dependents(image: &mut Image<'_>) {
    for index in 1..image.sections.len() {
        let header = &image.sections[index].old;
        let served = match header.sh_type {
            SHT_REL | SHT_RELA => header.sh_info,
            _ if header.sh_flags & u64::from(SHF_LINK_ORDER) != 0 => header.sh_link,
            _ => continue,
        };
        let is_orphan = image.sections.get(served as usize).is_some_and(|other| other.is_dropped);
        if is_orphan && !header.is_alloc() && image.sections[index].role == Role::Table {
            image.sections[index].mark_dropped();
        }
    }
}

/// Fails for a table that stays, and whose entries the model cannot read.
pub(super) fn check_types(image: &Image<'_>) -> Result<()> {
    for section in &image.sections {
        let sh_type = section.old.sh_type;
        if !section.is_dropped && !is_known(sh_type) {
            let what = format_args!("{section} is of type {sh_type:#x}, which cannot be rewritten");
            return Err(not_understood(section.data.start, what));
        }
    }
    Ok(())
}

fn is_known(sh_type: u32) -> bool {
    matches!(
        sh_type,
        SHT_NULL
            | SHT_PROGBITS
            | SHT_NOBITS
            | SHT_NOTE
            | SHT_SYMTAB
            | SHT_DYNSYM
            | SHT_STRTAB
            | SHT_RELA
            | SHT_DYNAMIC
            | SHT_HASH
            | SHT_GNU_HASH
            | SHT_GNU_VERSYM
            | SHT_GNU_VERDEF
            | SHT_GNU_VERNEED
            | SHT_INIT_ARRAY
            | SHT_FINI_ARRAY
            | SHT_PREINIT_ARRAY
            | SHT_GROUP
            | SHT_LLVM_ADDRSIG
            | SHT_LLVM_LINKER_OPTIONS
            | SHT_LLVM_DEPENDENT_LIBRARIES
            | SHT_LLVM_LTO
    )
}
