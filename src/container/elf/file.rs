//! An ELF file's headers and sections.

use std::ops::Range;

use goblin::container::{Container, Ctx, Endian};
use goblin::elf::section_header::{SHN_XINDEX, SHT_NOBITS, SHT_NOTE};
use goblin::elf::sym::{Sym, Symtab, sym32};
use goblin::elf::{Header, ProgramHeader, SectionHeader, header};

use crate::container::bytes::region::{Region, check_disjoint};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;

pub(crate) const MAGIC: &[u8] = header::ELFMAG;
/// A kernel that starts with `amd_kernel_code_t`.
pub(crate) const STT_AMDGPU_HSA_KERNEL: u8 = 10;
/// Only ELF64 files are written, so these two are of that class.
pub(crate) const E_PHNUM: usize = 56;
pub(crate) const PROGRAM_HEADER_SIZE: u64 = 56;

#[derive(Debug)]
pub(crate) struct Elf<'a> {
    pub file: Region<'a>,
    pub header: Header,
    pub sections: Vec<SectionHeader>,
    section_names: Option<Region<'a>>,
    pub(super) context: Ctx,
    limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol<'a> {
    pub name: Region<'a>,
    pub entry: Sym,
}

#[derive(Debug)]
pub(crate) struct SymbolTable<'a> {
    pub entries: Vec<Sym>,
    names: Region<'a>,
    limits: Limits,
}

impl<'a> SymbolTable<'a> {
    /// The entries that have a name.
    pub fn named(self) -> Result<Vec<Symbol<'a>>> {
        let Self { entries, names, limits } = self;
        let mut symbols = Vec::with_capacity(entries.len());
        let mut total = 0;
        let stored = names.len() + entries.len() * sym32::SIZEOF_SYM;
        for entry in entries {
            // Catalyst 15.11 writes no null symbol, and puts a real name at offset 0.
            if entry.st_name != 0 || (entry.st_shndx != 0 && names.bytes.first() > Some(&0)) {
                let name = names.name_at(entry.st_name, &limits)?;
                total += name.len();
                limits.check_names(total, stored, name.start)?;
                symbols.push(Symbol { name, entry });
            }
        }
        Ok(symbols)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Note<'a> {
    /// The offset of its header.
    pub start: usize,
    /// Without its terminating NUL.
    pub name: &'a [u8],
    pub kind: u32,
    pub data: Region<'a>,
}

pub(crate) fn read_header(file: Region<'_>) -> Result<Header> {
    if !file.bytes.starts_with(MAGIC) {
        return Err(Error::malformed(file.start, "an ELF file should start here, but does not"));
    }
    let header = goblin::elf::Elf::parse_header(file.bytes).map_err(|_| {
        Error::malformed(
            file.start,
            "the ELF header is incomplete; the file is truncated or damaged",
        )
    })?;
    if header.e_ident[header::EI_DATA] != header::ELFDATA2LSB {
        let message = "this ELF file is big-endian; only little-endian ones are read";
        return Err(Error::new(ErrorKind::Unsupported, message).at(file.start));
    }
    Ok(header)
}

pub(crate) fn is_unlinked(file: &[u8]) -> bool {
    read_header(Region::whole(file)).is_ok_and(|header| header.e_type == header::ET_REL)
}

impl<'a> Elf<'a> {
    pub fn parse(file: Region<'a>, limits: &Limits) -> Result<Self> {
        let header = read_header(file)?;
        let wide = header.e_ident[header::EI_CLASS] == header::ELFCLASS64;
        let context =
            Ctx::new(if wide { Container::Big } else { Container::Little }, Endian::Little);
        let mut elf = Self {
            file,
            header,
            sections: Vec::new(),
            section_names: None,
            context,
            limits: *limits,
        };
        if header.e_shoff == 0 {
            return Ok(elf);
        }
        // Counts and indexes too large for the header are kept in section 0.
        let count = match header.e_shnum {
            0 => elf.section_headers(1)?.first().map_or(0, |first| first.sh_size),
            count => count.into(),
        };
        elf.sections = elf.section_headers(count)?;
        let names = match (u32::from(header.e_shstrndx), elf.sections.first()) {
            (SHN_XINDEX, Some(first)) => first.sh_link,
            (index, _) => index,
        };
        if names != 0 {
            let section = elf.section(names as usize, file.start)?;
            let table = file.part(section.sh_offset, section.sh_size, "the section name table")?;
            let mut total = 0;
            let stored = table.len() + elf.sections.len() * SectionHeader::size(context);
            for name in elf.sections.iter().filter_map(|section| table.bytes.get(section.sh_name..))
            {
                total += memchr::memchr(0, name).unwrap_or(name.len());
                limits.check_names(total, stored, table.start)?;
            }
            elf.section_names = Some(table);
        }
        Ok(elf)
    }

    fn section_headers(&self, count: u64) -> Result<Vec<SectionHeader>> {
        let size = SectionHeader::size(self.context);
        let claimed = self.header.e_shentsize.into();
        let table = self.table(self.header.e_shoff, count, size, claimed, "section headers")?;
        SectionHeader::parse_from(table.bytes, 0, count as usize, self.context)
            .map_err(|error| Error::malformed(table.start, error))
    }

    pub fn is_wide(&self) -> bool {
        self.context.is_big()
    }

    pub fn segments(&self) -> Result<Vec<ProgramHeader>> {
        let count = self.header.e_phnum;
        if count == 0 {
            return Ok(Vec::new());
        }
        let size = ProgramHeader::size(self.context);
        let claimed = self.header.e_phentsize.into();
        let table =
            self.table(self.header.e_phoff, count.into(), size, claimed, "program headers")?;
        ProgramHeader::parse(table.bytes, 0, count.into(), self.context)
            .map_err(|error| Error::malformed(table.start, error))
    }

    fn table(
        &self,
        offset: u64,
        count: u64,
        entry_size: usize,
        claimed_size: usize,
        what: &str,
    ) -> Result<Region<'a>> {
        if claimed_size != entry_size {
            let message = format!("{what} take {entry_size} bytes each, not {claimed_size}");
            return Err(Error::malformed(self.file.start, message));
        }
        let size = count.saturating_mul(entry_size as u64);
        let table = self.file.part(offset, size, format_args!("the table of {what}"))?;
        self.limits.check_table(what, count, table.start)?;
        Ok(table)
    }

    /// The section that a table entry at offset `named_at` refers to.
    pub fn section(&self, index: usize, named_at: usize) -> Result<&SectionHeader> {
        self.sections.get(index).ok_or_else(|| {
            let message =
                format!("section {index} is named, but there are {}", self.sections.len());
            Error::malformed(named_at, message)
        })
    }

    /// The offset of a field in a section's header.
    pub fn section_field(&self, index: usize, field: usize) -> usize {
        let table = self.file.start + self.header.e_shoff as usize;
        table + index * SectionHeader::size(self.context) + field
    }

    pub fn name(&self, section: &SectionHeader) -> Result<&'a [u8]> {
        let Some(names) = self.section_names else { return Ok(b"") };
        Ok(names.name_at(section.sh_name, &self.limits)?.bytes)
    }

    pub fn data(&self, section: &SectionHeader) -> Result<Region<'a>> {
        if section.sh_type == SHT_NOBITS {
            return Ok(Region { bytes: &[], start: self.file.start });
        }
        let name = crate::text::Text::new(self.name(section)?);
        self.file.part(section.sh_offset, section.sh_size, format_args!("section `{name}`"))
    }

    /// The index and contents of the first section of this name.
    pub fn first_named(&self, name: &str) -> Result<Option<(usize, Region<'a>)>> {
        for (index, section) in self.sections.iter().enumerate() {
            if self.name(section)? == name.as_bytes() {
                return Ok(Some((index, self.data(section)?)));
            }
        }
        Ok(None)
    }

    /// The string in `.comment` that names the compiler, not the linker.
    pub fn compiler(&self) -> Result<Option<Range<usize>>> {
        let Some((_, comment)) = self.first_named(".comment")? else { return Ok(None) };
        let mut start = comment.start;
        for text in comment.bytes.split(|&byte| byte == 0) {
            if !text.is_empty() && !text.starts_with(b"Linker:") {
                return Ok(Some(start..start + text.len()));
            }
            start += text.len() + 1;
        }
        Ok(None)
    }

    /// The data of each note of this name and type. A linker keeps one for each of its inputs.
    pub fn notes(&self, name: &[u8], kind: u32) -> Result<Vec<Region<'a>>> {
        let mut sections = self
            .sections
            .iter()
            .filter(|section| section.sh_type == SHT_NOTE)
            .map(|section| self.data(section))
            .collect::<Result<Vec<_>>>()?;
        sort_by_place(&mut sections, |section| section.start);
        check_disjoint(sections.iter().copied(), "note sections")?;
        let wanted = sections.into_iter().flat_map(notes).filter(|note| {
            note.as_ref().ok().is_none_or(|note| note.name == name && note.kind == kind)
        });
        wanted.map(|note| Ok(note?.data)).collect()
    }

    /// The contents of each section of this name, in table order.
    pub fn data_of_all(&self, name: &str) -> Result<Vec<Region<'a>>> {
        let mut found = Vec::new();
        for section in &self.sections {
            if self.name(section)? == name.as_bytes() {
                found.push(self.data(section)?);
            }
        }
        Ok(found)
    }

    /// The entries of the first table of a type, `SHT_SYMTAB` or `SHT_DYNSYM`, with no name read yet.
    pub fn symbol_table(&self, table_type: u32) -> Result<SymbolTable<'a>> {
        let empty = Region { bytes: &[], start: self.file.start };
        let mut found = SymbolTable { entries: Vec::new(), names: empty, limits: self.limits };
        let Some(section) = self.sections.iter().find(|s| s.sh_type == table_type) else {
            return Ok(found);
        };
        let table = self.data(section)?;
        found.names = self.data(self.section(section.sh_link as usize, table.start)?)?;
        let count = table.len() / Sym::size(self.context.container);
        self.limits.check_table("symbols", count as u64, table.start)?;
        if count > 0 {
            found.entries = Symtab::parse(table.bytes, 0, count, self.context)
                .map_err(|error| Error::malformed(table.start, error))?
                .to_vec();
        }
        Ok(found)
    }

    pub fn symbols(&self, table_type: u32) -> Result<Vec<Symbol<'a>>> {
        self.symbol_table(table_type)?.named()
    }

    /// The bytes of a symbol whose value is an offset in its section.
    pub fn span_in_section(&self, symbol: &Symbol<'a>) -> Result<Region<'a>> {
        let section = self.data(self.section(symbol.entry.st_shndx, symbol.name.start)?)?;
        let name = crate::text::Text::new(symbol.name.bytes);
        section.part(symbol.entry.st_value, symbol.entry.st_size, format_args!("symbol `{name}`"))
    }
}

/// The program headers of an ELF64 file.
pub(crate) fn segment_table(segments: &[ProgramHeader]) -> Vec<u8> {
    let fields = |segment: &ProgramHeader| {
        let kind = u64::from(segment.p_type) | u64::from(segment.p_flags) << 32;
        let &ProgramHeader { p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align, .. } = segment;
        [kind, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align]
    };
    segments.iter().flat_map(fields).flat_map(u64::to_le_bytes).collect()
}

/// The notes of a section or segment. AMD's tools pad them to 4 bytes, whatever the alignment says.
pub(crate) fn notes(mut rest: Region<'_>) -> impl Iterator<Item = Result<Note<'_>>> {
    fn take_padded<'a>(rest: &mut Region<'a>, size: u32) -> Result<Region<'a>> {
        let field = rest.take(size.into(), "a note")?;
        let padding = field.len().next_multiple_of(4) - field.len();
        rest.take(padding.min(rest.len()) as u64, "a note")?;
        Ok(field)
    }
    fn take_note<'a>(rest: &mut Region<'a>) -> Result<Note<'a>> {
        let start = rest.start;
        let name_size = rest.take_u32("a note")?;
        let data_size = rest.take_u32("a note")?;
        let kind = rest.take_u32("a note")?;
        let name = take_padded(rest, name_size)?.bytes;
        let data = take_padded(rest, data_size)?;
        Ok(Note { start, name: name.strip_suffix(&[0]).unwrap_or(name), kind, data })
    }
    std::iter::from_fn(move || {
        (rest.len() >= 12).then(|| take_note(&mut rest).inspect_err(|_| rest.bytes = &[]))
    })
}
