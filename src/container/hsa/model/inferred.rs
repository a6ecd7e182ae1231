//! Sections for a linked object that has no section table.
//!
//! The segments and the dynamic tags say where the loader's tables are. The rest of a load segment is code
//! or data. Nothing says how that data is aligned, so it only ever moves by whole pages.

use std::ops::Range;

use goblin::elf::dynamic::{
    DT_GNU_HASH, DT_HASH, DT_RELA, DT_RELASZ, DT_STRSZ, DT_STRTAB, DT_SYMTAB,
};
use goblin::elf::program_header::{PT_DYNAMIC, PT_GNU_EH_FRAME, PT_GNU_RELRO, PT_LOAD, PT_NOTE};
use goblin::elf::section_header::{
    SHF_ALLOC, SHF_EXECINSTR, SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_HASH, SHT_HASH, SHT_NOBITS,
    SHT_NOTE, SHT_PROGBITS, SHT_RELA, SHT_STRTAB,
};
use goblin::elf::{ProgramHeader, SectionHeader};

use super::refusal::not_understood;
use super::section::{RELRO_PADDING, Section};
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::container::elf::DynamicTables;
use crate::container::elf::write::Sym64;
use crate::error::Result;

/// That of a kernel.
const CODE_ALIGNMENT: u64 = 256;
const WORD: u64 = 4;
const POINTER: u64 = 8;

/// A section to be.
#[derive(Clone, Debug)]
struct Span {
    name: &'static [u8],
    sh_type: u32,
    addresses: Range<u64>,
    alignment: u64,
}

impl Span {
    fn new(name: &'static [u8], sh_type: u32, start: u64, size: u64, alignment: u64) -> Self {
        Self { name, sh_type, addresses: start..start.saturating_add(size), alignment }
    }
}

/// `headers_end` is the offset where the program headers end. The segments have been checked.
pub(super) fn sections<'a>(
    file: Region<'a>,
    segments: &[ProgramHeader],
    headers_end: u64,
) -> Result<Vec<Section<'a>>> {
    let mut tables = tables(file, segments)?;
    tables.retain(|table| !table.addresses.is_empty());
    tables.sort_by_key(|table| table.addresses.start);
    let relro = segments.iter().find(|segment| segment.p_type == PT_GNU_RELRO);

    let mut sections =
        vec![Section::new(b"", SectionHeader::default(), Region::empty_at(file.start))?];
    let mut rest = &tables[..];
    for segment in segments.iter().filter(|segment| segment.p_type == PT_LOAD) {
        let end = segment.p_vaddr + segment.p_memsz;
        let (inside, later) =
            rest.split_at(rest.partition_point(|table| table.addresses.start < end));
        rest = later;
        for span in divide(segment, inside, headers_end, relro) {
            sections.push(section(file, segment, &span)?);
        }
    }
    if !rest.is_empty() {
        return Err(not_understood(file.start, "no segment loads one of its tables"));
    }
    link(&mut sections, SHT_DYNSYM, SHT_STRTAB);
    link(&mut sections, SHT_RELA, SHT_DYNSYM);
    Ok(sections)
}

fn tables(file: Region<'_>, segments: &[ProgramHeader]) -> Result<Vec<Span>> {
    let mut tables = Vec::new();
    let mut dynamic = None;
    for segment in segments {
        let ProgramHeader { p_vaddr, p_memsz, .. } = *segment;
        match segment.p_type {
            PT_NOTE if p_memsz == segment.p_filesz => {
                tables.push(Span::new(b".note", SHT_NOTE, p_vaddr, p_memsz, WORD));
            }
            PT_NOTE => return Err(not_understood(file.start, "its notes are not loaded")),
            PT_DYNAMIC => {
                tables.push(Span::new(b".dynamic", SHT_DYNAMIC, p_vaddr, p_memsz, POINTER));
                dynamic =
                    Some(file.part(segment.p_offset, segment.p_filesz, "the dynamic segment")?);
            }
            PT_GNU_EH_FRAME => {
                return Err(not_understood(
                    file.start,
                    "it has unwind tables, but no section table",
                ));
            }
            _ => {}
        }
    }
    let loaded =
        dynamic.and_then(|entries| dynamic_tables(file, &DynamicTables { entries, segments }));
    let Some(loaded) = loaded else {
        let what = "neither a section table nor a dynamic segment says where its tables are";
        return Err(not_understood(file.start, what));
    };
    tables.extend(loaded);
    Ok(tables)
}

/// The hash table gives the number of symbols. lld writes one unless it is told not to.
fn dynamic_tables(file: Region<'_>, dynamic: &DynamicTables<'_>) -> Option<Vec<Span>> {
    let hash = dynamic.value(DT_HASH)?;
    let [buckets, symbols] = words_at(file, dynamic, hash)?;
    let symbols_size = symbols * Sym64::SIZE as u64;
    let mut tables = vec![
        Span::new(b".hash", SHT_HASH, hash, (2 + buckets + symbols) * WORD, WORD),
        Span::new(b".dynsym", SHT_DYNSYM, dynamic.value(DT_SYMTAB)?, symbols_size, POINTER),
        Span::new(b".dynstr", SHT_STRTAB, dynamic.value(DT_STRTAB)?, dynamic.value(DT_STRSZ)?, 1),
    ];
    if let Some(start) = dynamic.value(DT_GNU_HASH) {
        let [buckets, first_symbol, bloom_size, _bloom_shift] = words_at(file, dynamic, start)?;
        let chains = symbols.checked_sub(first_symbol)?;
        let size = (4 + buckets + chains) * WORD + bloom_size * POINTER;
        tables.push(Span::new(b".gnu.hash", SHT_GNU_HASH, start, size, POINTER));
    }
    if let Some(start) = dynamic.value(DT_RELA) {
        tables.push(Span::new(b".rela.dyn", SHT_RELA, start, dynamic.value(DT_RELASZ)?, POINTER));
    }
    Some(tables)
}

/// The words that a hash table starts with.
fn words_at<const COUNT: usize>(
    file: Region<'_>,
    dynamic: &DynamicTables<'_>,
    address: u64,
) -> Option<[u64; COUNT]> {
    let offset = dynamic.section_at(address, 0, SHT_HASH)?.sh_offset;
    let words: [u32; COUNT] = file.read(offset, "a hash table").ok()?;
    Some(words.map(u64::from))
}

/// The tables of a load segment, with whatever lies between and after them.
fn divide(
    segment: &ProgramHeader,
    tables: &[Span],
    headers_end: u64,
    relro: Option<&ProgramHeader>,
) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut done = segment.p_vaddr + headers_end.saturating_sub(segment.p_offset);
    for table in tables {
        if table.addresses.start > done.next_multiple_of(table.alignment) {
            spans.push(contents(segment, done..table.addresses.start));
        }
        spans.push(table.clone());
        done = table.addresses.end.min(segment.p_vaddr + segment.p_memsz);
    }
    let stored_end = segment.p_vaddr + segment.p_filesz;
    if done < stored_end {
        spans.push(contents(segment, done..stored_end));
    }
    if segment.p_memsz > segment.p_filesz {
        let size = segment.p_memsz - segment.p_filesz;
        if relro.is_some_and(|relro| relro.vm_range() == segment.vm_range()) {
            spans.push(Span::new(RELRO_PADDING, SHT_NOBITS, stored_end, size, 1));
        } else {
            spans.push(Span::new(b".bss", SHT_NOBITS, stored_end, size, segment.p_align));
        }
    }
    spans
}

fn contents(segment: &ProgramHeader, addresses: Range<u64>) -> Span {
    if segment.is_executable() {
        let alignment = 1 << (addresses.start | CODE_ALIGNMENT).trailing_zeros();
        return Span { name: b".text", sh_type: SHT_PROGBITS, addresses, alignment };
    }
    let name = if segment.is_write() { &b".data"[..] } else { b".rodata" };
    Span { name, sh_type: SHT_PROGBITS, addresses, alignment: segment.p_align }
}

fn section<'a>(file: Region<'a>, segment: &ProgramHeader, span: &Span) -> Result<Section<'a>> {
    let Some(distance) = span.addresses.start.checked_sub(segment.p_vaddr) else {
        return Err(not_understood(file.start, "no segment loads one of its tables"));
    };
    let mut flags = SHF_ALLOC;
    if segment.is_executable() {
        // Readers take the whole segment for code.
        if distance > 0 || span.sh_type != SHT_PROGBITS {
            let what = "it has no section table, and its code shares a segment with its tables";
            return Err(not_understood(file.start, what));
        }
        flags |= SHF_EXECINSTR;
    }
    let header = SectionHeader {
        sh_type: span.sh_type,
        sh_flags: flags.into(),
        sh_addr: span.addresses.start,
        sh_offset: segment.p_offset + distance,
        sh_size: span.addresses.end - span.addresses.start,
        sh_addralign: span.alignment,
        ..SectionHeader::default()
    };
    let mut data = Region::empty_at(file.start);
    if span.sh_type != SHT_NOBITS {
        data = file.part(header.sh_offset, header.sh_size, "a segment")?;
    }
    Section::new(span.name, header, data)
}

/// Makes each section of one type name the first of another in its `sh_link`.
fn link(sections: &mut [Section<'_>], from: u32, to: u32) {
    let target = sections.iter().position(|section| section.old.sh_type == to).unwrap_or(0);
    for section in sections {
        if section.old.sh_type == from {
            section.old.sh_link = target as u32;
        }
    }
}
