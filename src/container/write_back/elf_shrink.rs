//! Packing an ELF host's bundles together, and cutting the freed pages out of the file.
//!
//! ```text
//! before   | ... | bundle      | bundle      | .eh_frame ... |      one load segment
//! after    | ... | bundle | bundle |    | headers | .eh_frame ... |   two, at the old addresses
//! ```
//!
//! The second segment needs one more program header, so their table moves into the freed space.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use goblin::elf::header::{ET_EXEC, ET_REL};
use goblin::elf::program_header::{PT_INTERP, PT_LOAD, PT_PHDR};
use goblin::elf::section_header::{SHF_ALLOC, SHT_DYNSYM, SHT_RELA, SHT_SYMTAB};
use goblin::elf::sym::{STT_SECTION, st_type};
use goblin::elf::{ProgramHeader, SectionHeader};

use crate::container::bytes::edit::Edits;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::elf::write::{
    E_PHNUM, E_PHOFF, E_SHOFF, PROGRAM_HEADER_SIZE, SH_OFFSET, SH_SIZE, Sym64, segment_table,
};
use crate::container::elf::{Elf, RelocationTable, Section};
use crate::container::host::elf_host::{BUNDLES, RECORD_POINTER, RECORD_SIZE, RECORDS};
use crate::error::Result;
use crate::limits::Limits;

const PAGE: u64 = 4096;

/// A field of the file that leads to the start of a bundle: `base + value` is the bundle's address.
#[derive(Debug)]
struct Pointer {
    field: usize,
    base: u64,
    bundle: u64,
    is_of_record: bool,
}

/// `bundles` has the old place and the new bytes of each. `None` if the file is laid out in a way
/// that cannot be shrunk.
pub(crate) fn shrink(
    file: Region<'_>,
    bundles: &[(Range<usize>, Rope)],
    limits: &Limits,
) -> Result<Option<Edits>> {
    let elf = Elf::parse(file, limits)?;
    let Some(Section { index, data }) = elf.first_named(BUNDLES)? else { return Ok(None) };
    if elf.data_of_all(BUNDLES)?.len() != 1 || !elf.is_wide() {
        return Ok(None);
    }
    let section = &elf.sections[index];
    // In an object file, a symbol's value counts from its section.
    let address = if elf.header.e_type == ET_REL { 0 } else { section.sh_addr };
    let address_of = |offset: usize| address.wrapping_add(offset as u64);
    let starts = bundles.iter().map(|(old, _)| address_of(old.start - data.start)).collect();
    let pointers = pointers(&elf, index, &starts)?;
    let registered: BTreeSet<u64> = pointers
        .iter()
        .filter(|pointer| pointer.is_of_record)
        .map(|pointer| pointer.bundle)
        .collect();

    let mut packed = Rope::default();
    let mut moved = BTreeMap::new();
    for (old, new) in bundles {
        let offset = old.start - data.start;
        // Only code could lead to a bundle that has no record, so it stays where it is.
        let can_move = registered.contains(&address_of(offset));
        packed.pad_to(if can_move {
            packed.len().next_multiple_of(PAGE as usize).min(offset)
        } else {
            offset
        });
        moved.insert(address_of(offset), (address_of(packed.len()), new.len() as u64));
        packed.append(new);
    }

    let mut edits = Edits::default();
    let new_address = |old: u64| moved.get(&old).map_or(old, |&(new, _)| new);
    for Pointer { field, base, bundle, .. } in pointers {
        let base = if base == 0 { 0 } else { new_address(base) };
        edits.overwrite(field, &new_address(bundle).wrapping_sub(base).to_le_bytes());
    }
    for table in
        elf.sections.iter().filter(|table| matches!(table.sh_type, SHT_SYMTAB | SHT_DYNSYM))
    {
        for (at, symbol) in elf.data(table)?.table::<Sym64>() {
            if usize::from(symbol.st_shndx) == index
                && st_type(symbol.st_info) != STT_SECTION
                && let Some(&(st_value, size)) = moved.get(&symbol.st_value)
            {
                let st_size = if symbol.st_size == 0 { 0 } else { size };
                edits.overwrite(at, &Sym64 { st_value, st_size, ..symbol }.to_bytes());
            }
        }
    }
    edits.overwrite(elf.section_field(index, SH_SIZE), &(packed.len() as u64).to_le_bytes());
    Ok(cut(&elf, section, packed, &mut edits)?.then_some(edits))
}

/// The records' own pointers, and the addends of relocations.
fn pointers(elf: &Elf<'_>, bundles_index: usize, starts: &BTreeSet<u64>) -> Result<Vec<Pointer>> {
    let is_object = elf.header.e_type == ET_REL;
    let Some(Section { index: records_index, data: records }) = elf.first_named(RECORDS)? else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    if !is_object {
        for (at, record) in records.records::<RECORD_SIZE>() {
            found.push(Pointer {
                field: at + RECORD_POINTER,
                base: 0,
                bundle: record.u64(RECORD_POINTER),
                is_of_record: true,
            });
        }
    }
    for table in elf.sections.iter().filter(|table| table.sh_type == SHT_RELA) {
        let is_for_records = table.sh_info as usize == records_index;
        let table = RelocationTable::read(elf, table)?;
        let symbols = table.symbols()?;
        for relocation in table.entries() {
            let base = match relocation.r_sym {
                0 if is_object => continue,
                0 => 0,
                _ => match symbols.of(&relocation)? {
                    symbol if symbol.st_shndx == bundles_index => symbol.st_value,
                    _ => continue,
                },
            };
            let is_of_record = if is_object {
                is_for_records
            } else {
                relocation.r_offset.wrapping_sub(elf.sections[records_index].sh_addr)
                    < records.len() as u64
            };
            let bundle = relocation.added_to(base);
            if starts.contains(&bundle) {
                let field = relocation.addend_field();
                found.push(Pointer { field, base, bundle, is_of_record });
            }
        }
    }
    found.retain(|pointer| starts.contains(&pointer.bundle));
    Ok(found)
}

/// Replaces the section's data with `packed`, and moves what follows it up in the file.
fn cut(
    elf: &Elf<'_>,
    section: &SectionHeader,
    mut packed: Rope,
    edits: &mut Edits,
) -> Result<bool> {
    let start = section.sh_offset;
    let section_end = section.sh_offset + section.sh_size;
    let mut segments = elf.segments()?;
    let end_of = |segment: &ProgramHeader| segment.p_offset.saturating_add(segment.p_filesz);
    let holders: Vec<usize> = (0..segments.len())
        .filter(|&index| segments[index].p_offset < section_end && start < end_of(&segments[index]))
        .collect();
    let is_whole_load = |segment: &ProgramHeader| {
        segment.p_type == PT_LOAD
            && segment.p_offset <= start
            && (section_end..=elf.file.len() as u64).contains(&end_of(segment))
            && segment.p_memsz >= segment.p_filesz
    };
    let holder = match holders[..] {
        [] => None,
        [index] if is_whole_load(&segments[index]) && segments.len() < 0xfff0 => Some(index),
        _ => return Ok(false),
    };
    let later = || elf.sections.iter().filter(|other| other.sh_offset >= section_end);
    let has_tail = holder.map(|index| &segments[index]).is_some_and(|segment| {
        segment.p_memsz > segment.p_filesz
            || later().any(|other| {
                other.sh_flags & u64::from(SHF_ALLOC) != 0 && other.sh_offset < end_of(segment)
            })
    });
    // With no section after ours, the segment may still end with a table that we put there before.
    let old_tail = match holder {
        Some(index) if !has_tail => end_of(&segments[index]),
        _ => section_end,
    };
    let table_size = PROGRAM_HEADER_SIZE * (segments.len() as u64 + u64::from(has_tail));
    // GNU strip keeps a table only at the start of a segment. But Linux before 5.18 finds a
    // program's table only if it is as far from the start in memory as in the file.
    let is_program =
        elf.header.e_type == ET_EXEC || segments.iter().any(|segment| segment.p_type == PT_INTERP);
    let table_opens_tail = has_tail && !is_program;
    let table_ends_head =
        (has_tail && is_program) || (section_end..old_tail).contains(&elf.header.e_phoff);
    let packed_end = start + packed.len() as u64;
    let table_at = (has_tail || table_ends_head).then(|| packed_end.next_multiple_of(8));
    let used_end = table_at.map_or(packed_end, |at| at + table_size);

    let alignments =
        segments.iter().filter(|segment| end_of(segment) > old_tail).map(|segment| segment.p_align);
    let alignment = alignments
        .chain(later().map(|other| other.sh_addralign))
        .fold(if holder.is_some() { PAGE } else { 8 }, u64::max);
    let removed = old_tail.saturating_sub(used_end) / alignment * alignment;
    let (head_end, tail) = match table_at {
        Some(at) if table_opens_tail => (at, at + removed),
        _ => (used_end, old_tail),
    };
    if removed == 0 {
        return Ok(false);
    }
    let shifted = |offset: u64| if offset >= tail { offset - removed } else { offset };

    let old_table = elf.file.start + elf.header.e_phoff as usize;
    let old_table = old_table..old_table + segments.len() * PROGRAM_HEADER_SIZE as usize;
    segments.iter_mut().for_each(|segment| segment.p_offset = shifted(segment.p_offset));
    if let Some(index) = holder {
        let whole = segments[index].clone();
        let from = |offset: u64, size: u64| {
            let skipped = offset - whole.p_offset;
            let p_vaddr = whole.p_vaddr.wrapping_add(skipped);
            let p_paddr = whole.p_paddr.wrapping_add(skipped);
            ProgramHeader {
                p_offset: shifted(offset),
                p_vaddr,
                p_paddr,
                p_filesz: size,
                p_memsz: size,
                ..whole.clone()
            }
        };
        segments[index] = from(whole.p_offset, head_end - whole.p_offset);
        if has_tail {
            let p_memsz = whole.p_memsz - (tail - whole.p_offset);
            segments
                .insert(index + 1, ProgramHeader { p_memsz, ..from(tail, end_of(&whole) - tail) });
        }
        for (segment, table_at) in
            segments.iter_mut().filter(|segment| segment.p_type == PT_PHDR).zip(table_at)
        {
            *segment = ProgramHeader {
                p_type: PT_PHDR,
                p_flags: segment.p_flags,
                p_align: segment.p_align,
                ..from(if table_opens_tail { tail } else { table_at }, table_size)
            };
        }
    }
    let table = segment_table(&segments);
    if let Some(table_at) = table_at {
        packed.pad_to((table_at - start) as usize);
        packed.push(&table);
    } else if !table.is_empty() {
        edits.replace(old_table, &table);
    }
    packed.pad_to((old_tail - removed - start) as usize);
    edits.splice(elf.file.start + start as usize..elf.file.start + old_tail as usize, packed);

    edits.overwrite(
        elf.file.start + E_PHOFF,
        &table_at.unwrap_or(shifted(elf.header.e_phoff)).to_le_bytes(),
    );
    edits.overwrite(elf.file.start + E_PHNUM, &(segments.len() as u16).to_le_bytes());
    edits.overwrite(elf.file.start + E_SHOFF, &shifted(elf.header.e_shoff).to_le_bytes());
    for (index, other) in
        elf.sections.iter().enumerate().filter(|(_, other)| other.sh_offset >= tail)
    {
        edits.overwrite(
            elf.section_field(index, SH_OFFSET),
            &shifted(other.sh_offset).to_le_bytes(),
        );
    }
    Ok(true)
}
