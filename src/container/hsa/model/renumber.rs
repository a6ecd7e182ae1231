//! Closing the gaps that dropped sections, and their symbols, leave among the indexes.
//!
//! It works on the tables as they have been fixed up. The names stay in their string tables.

use std::collections::BTreeMap;

use goblin::elf::section_header::{
    SHF_INFO_LINK, SHN_LORESERVE, SHT_DYNSYM, SHT_GROUP, SHT_RELA, SHT_SYMTAB,
};

use super::image::Image;
use super::refusal::not_understood;
use super::relocations::Rela64;
use super::section::Section;
use super::stale::SHT_LLVM_ADDRSIG;
use super::{leb128, symbols};
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::elf::write::Sym64;
use crate::error::{Error, Result};

/// For each old index the new one, or `None` if that entry is dropped.
#[derive(Debug, Default)]
struct Numbers {
    new: Vec<Option<u32>>,
    kept: u32,
}

impl Numbers {
    fn push(&mut self, is_kept: bool) {
        self.new.push(is_kept.then_some(self.kept));
        self.kept += u32::from(is_kept);
    }

    fn get(&self, old: u32) -> Option<u32> {
        *self.new.get(old as usize)?
    }

    /// For an entry that `user` cannot do without.
    fn needed_by(&self, user: &Section<'_>, old: u32) -> Result<u32> {
        self.get(old).ok_or_else(|| needs_dropped(user))
    }
}

fn needs_dropped(user: &Section<'_>) -> Error {
    let what = format_args!("{user} refers to debug information, which would be stale");
    not_understood(user.data.start, what)
}

pub(super) fn renumber(image: &mut Image<'_>) -> Result<()> {
    if !image.sections.iter().any(|section| section.is_dropped) {
        return Ok(());
    }
    drop_empty_groups(image);
    let mut sections = Numbers::default();
    for section in &image.sections {
        sections.push(!section.is_dropped);
    }
    let mut tables = BTreeMap::new();
    for index in symbols::tables(image) {
        tables.insert(index as u32, renumber_symbols(&mut image.sections[index], &sections)?);
    }
    for section in &mut image.sections {
        if !section.is_dropped {
            let symbols = tables.get(&section.old.sh_link);
            renumber_section(section, &sections, symbols)?;
        }
    }
    Ok(())
}

fn entries<R: Record>(section: &Section<'_>) -> impl Iterator<Item = R> {
    Region::whole(section.bytes()).table().map(|(_, entry)| entry)
}

/// A group is a word of flags, and then the indexes of its sections.
fn drop_empty_groups(image: &mut Image<'_>) {
    for index in image.sections_of_type(SHT_GROUP) {
        let mut is_empty = true;
        for member in entries::<u32>(&image.sections[index]).skip(1) {
            is_empty &= image.sections.get(member as usize).is_some_and(|other| other.is_dropped);
        }
        if is_empty {
            image.sections[index].mark_dropped();
        }
    }
}

fn renumber_symbols(table: &mut Section<'_>, sections: &Numbers) -> Result<Numbers> {
    let mut numbers = Numbers::default();
    let mut bytes = Vec::with_capacity(table.bytes().len());
    let mut locals = 0;
    for (index, mut symbol) in entries::<Sym64>(table).enumerate() {
        let mut section = Some(u32::from(symbol.st_shndx));
        if u32::from(symbol.st_shndx) < SHN_LORESERVE {
            section = sections.get(symbol.st_shndx.into());
        }
        numbers.push(section.is_some());
        match section {
            Some(section) => symbol.st_shndx = section as u16,
            // The hash tables count on these indexes.
            None if table.old.sh_type == SHT_DYNSYM => return Err(needs_dropped(table)),
            None => continue,
        }
        symbol.append_to(&mut bytes);
        if index < table.old.sh_info as usize {
            locals += 1;
        }
    }
    if table.old.sh_type == SHT_SYMTAB {
        table.new.sh_info = locals;
    }
    table.set_bytes(bytes);
    Ok(numbers)
}

/// `symbols` is for the table that its `sh_link` names, if that is a symbol table.
fn renumber_section(
    section: &mut Section<'_>,
    sections: &Numbers,
    symbols: Option<&Numbers>,
) -> Result<()> {
    let header = section.old.clone();
    section.new.sh_link = sections.needed_by(section, header.sh_link)?;
    if header.sh_type == SHT_RELA || header.sh_flags & u64::from(SHF_INFO_LINK) != 0 {
        section.new.sh_info = sections.needed_by(section, header.sh_info)?;
    }
    let Some(symbols) = symbols else { return Ok(()) };
    let bytes = match header.sh_type {
        SHT_RELA => relocations(section, symbols)?,
        SHT_LLVM_ADDRSIG => significant_symbols(section, symbols)?,
        SHT_GROUP => {
            section.new.sh_info = symbols.needed_by(section, header.sh_info)?;
            group(section, sections)
        }
        _ => return Ok(()),
    };
    section.set_bytes(bytes);
    Ok(())
}

fn relocations(table: &Section<'_>, symbols: &Numbers) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(table.bytes().len());
    for mut entry in entries::<Rela64>(table) {
        entry.r_sym = symbols.needed_by(table, entry.r_sym)?;
        entry.append_to(&mut bytes);
    }
    Ok(bytes)
}

/// `.llvm_addrsig` lists the symbols whose addresses are compared.
fn significant_symbols(table: &Section<'_>, symbols: &Numbers) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = table.bytes();
    while !rest.is_empty() {
        let Some(old) = leb128::take(&mut rest).and_then(|old| u32::try_from(old).ok()) else {
            return Err(Error::malformed(table.data.start, format!("{table} is damaged")));
        };
        if let Some(new) = symbols.get(old) {
            leb128::append(new.into(), &mut bytes);
        }
    }
    Ok(bytes)
}

fn group(group: &Section<'_>, sections: &Numbers) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (position, word) in entries::<u32>(group).enumerate() {
        let new = if position == 0 { Some(word) } else { sections.get(word) };
        if let Some(new) = new {
            new.append_to(&mut bytes);
        }
    }
    bytes
}
