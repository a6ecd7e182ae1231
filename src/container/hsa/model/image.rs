//! The headers and sections of a code object, and where an old address is now.

use goblin::elf::header::{ET_DYN, ET_REL};
use goblin::elf::section_header::{SHN_LORESERVE, SHN_UNDEF, SHT_NULL};
use goblin::elf::{Header, ProgramHeader};
use goblin::elf64::header::SIZEOF_EHDR;

use super::inferred;
use super::loads::{self, Load};
use super::refusal::not_understood;
use super::section::{Role, Section};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::elf::write::{PROGRAM_HEADER_SIZE, Sym64};
use crate::container::elf::{Elf, Place};
use crate::error::{Error, Result};

pub(super) const SECTION_HEADER_SIZE: u64 = 64;

#[derive(Debug)]
pub(super) struct Image<'a> {
    pub file: Region<'a>,
    /// The old ELF header.
    pub header: Header,
    /// The old program headers.
    pub segments: Vec<ProgramHeader>,
    /// By their old indexes.
    pub sections: Vec<Section<'a>>,
    /// In address order. An unlinked object has none.
    pub loads: Vec<Load>,
    /// The indexes of the loaded sections that are not empty, in address order.
    loaded: Vec<usize>,
    /// Those of them that hold code or data.
    targets: Vec<usize>,
}

impl<'a> Image<'a> {
    pub fn read(elf: &Elf<'a>) -> Result<Self> {
        let start = elf.file.start;
        if !elf.is_wide() || !matches!(elf.header.e_type, ET_DYN | ET_REL) {
            return Err(not_understood(start, "this is no ELF64 shared object or object file"));
        }
        let segments = elf.segments()?;
        if elf.is_unlinked() && !segments.is_empty() {
            return Err(not_understood(start, "this object file has segments"));
        }
        loads::check_segments(&segments, start)?;
        let mut image = Self {
            file: elf.file,
            header: elf.header,
            segments,
            sections: Vec::new(),
            loads: Vec::new(),
            loaded: Vec::new(),
            targets: Vec::new(),
        };
        image.sections = match elf.header.e_shoff {
            0 => inferred::sections(elf.file, &image.segments, image.headers_end())?,
            _ => listed_sections(elf)?,
        };
        image.check_parts_are_disjoint()?;
        if image.is_linked() {
            image.loads = loads::group(&image.sections, &image.segments, start)?;
            image.index_by_address();
        }
        Ok(image)
    }

    fn check_parts_are_disjoint(&self) -> Result<()> {
        let mut parts = vec![self.file.part(0, self.headers_end(), "the headers")?];
        parts.extend(self.section_table());
        for section in &self.sections {
            parts.push(section.data);
        }
        sort_disjoint(&mut parts, |&part| part, "sections or tables of headers")
    }

    fn index_by_address(&mut self) {
        for &index in self.loads.iter().flat_map(|load| &load.sections) {
            let section = &self.sections[index];
            if section.old.sh_size == 0 {
                continue;
            }
            self.loaded.push(index);
            if matches!(section.role, Role::Code | Role::Data) {
                self.targets.push(index);
            }
        }
    }

    pub fn is_linked(&self) -> bool {
        self.header.e_type == ET_DYN
    }

    /// The offset where the ELF header and the program headers end. Nothing before it moves.
    pub fn headers_end(&self) -> u64 {
        let mut end = SIZEOF_EHDR as u64;
        if !self.segments.is_empty() {
            end = end.max(self.header.e_phoff + PROGRAM_HEADER_SIZE * self.segments.len() as u64);
        }
        end
    }

    /// The old table of section headers, if the file has one.
    pub fn section_table(&self) -> Option<Region<'a>> {
        if self.header.e_shoff == 0 {
            return None;
        }
        let start = self.file.start + self.header.e_shoff as usize;
        Some(self.file.at(start..start + self.sections.len() * SECTION_HEADER_SIZE as usize))
    }

    /// The indexes of the sections of one type that are not dropped.
    pub fn sections_of_type(&self, sh_type: u32) -> Vec<usize> {
        let mut found = Vec::new();
        for (index, section) in self.sections.iter().enumerate() {
            if section.old.sh_type == sh_type && !section.is_dropped {
                found.push(index);
            }
        }
        found
    }

    /// The section that a table at offset `named_at` refers to.
    pub fn section(&self, index: usize, named_at: usize) -> Result<&Section<'a>> {
        self.sections.get(index).ok_or_else(|| {
            let count = self.sections.len();
            Error::malformed(named_at, format!("section {index} is named, but there are {count}"))
        })
    }

    pub fn loaded_sections(&self) -> impl Iterator<Item = &Section<'a>> {
        self.loaded.iter().map(|&index| &self.sections[index])
    }

    /// The last loaded section that started before `address`.
    pub fn last_loaded_before(&self, address: u64) -> Option<&Section<'a>> {
        let after = self.starting_up_to(&self.loaded, address.checked_sub(1)?);
        Some(&self.sections[*self.loaded[..after].last()?])
    }

    /// The indexes of the sections that had bytes in the file.
    pub fn in_file_order(&self) -> Vec<usize> {
        let mut stored: Vec<usize> = (0..self.sections.len()).collect();
        stored.retain(|&index| self.sections[index].data.len() > 0);
        stored.sort_by_key(|&index| self.sections[index].data.start);
        stored
    }

    /// The place of the byte that was loaded at `address`.
    pub fn place_at(&self, address: u64) -> Option<Place> {
        let after = self.starting_up_to(&self.loaded, address);
        let &section = self.loaded[..after].last()?;
        if address >= self.sections[section].old_end() {
            return None;
        }
        Some(self.place_in(section, address))
    }

    /// What code means by `address`: a place in the nearest section of code or data, which may lie
    /// outside that section. Compilers fold offsets into addresses, as in `table - 4`, and the result can
    /// fall into a gap or into one of the loader's tables.
    pub fn target_at(&self, address: u64) -> Option<Place> {
        let has_wrapped = address.cast_signed() < 0;
        let after = if has_wrapped { 0 } else { self.starting_up_to(&self.targets, address) };
        let section = match (self.targets[..after].last(), self.targets.get(after)) {
            (Some(&below), Some(&above)) => {
                let past_below = address.saturating_sub(self.sections[below].old_end());
                if past_below < self.sections[above].old.sh_addr - address { below } else { above }
            }
            (Some(&only), None) | (None, Some(&only)) => only,
            (None, None) => return None,
        };
        Some(self.place_in(section, address))
    }

    /// How many of the sections in `sorted` start at or before `address`.
    fn starting_up_to(&self, sorted: &[usize], address: u64) -> usize {
        sorted.partition_point(|&index| self.sections[index].old.sh_addr <= address)
    }

    /// The place that an old value of a symbol, or an old `r_offset`, names in a section.
    pub fn place_in(&self, section: usize, value: u64) -> Place {
        let base = if self.is_linked() { self.sections[section].old.sh_addr } else { 0 };
        Place { section, offset: value.wrapping_sub(base) }
    }

    /// `None` for a symbol that is undefined, absolute or common. `at` is its offset, for errors.
    pub fn place_of_symbol(&self, symbol: &Sym64, at: usize) -> Result<Option<Place>> {
        let index = u32::from(symbol.st_shndx);
        if index == SHN_UNDEF || index >= SHN_LORESERVE {
            return Ok(None);
        }
        if self.header.e_shoff == 0 {
            // The index is that of a section which is no longer listed.
            return Ok(self.target_at(symbol.st_value));
        }
        self.section(index as usize, at)?;
        Ok(Some(self.place_in(index as usize, symbol.st_value)))
    }

    /// What symbols and relocations now call a new offset in a section. That is its address, or in an
    /// object file the offset itself.
    pub fn value_at(&self, section: usize, new_offset: u64) -> u64 {
        let base = if self.is_linked() { self.sections[section].new.sh_addr } else { 0 };
        base.wrapping_add(new_offset)
    }

    /// The same, for what started at an old place.
    pub fn value_of(&self, old: Place) -> u64 {
        self.value_at(old.section, self.sections[old.section].start_of(old.offset))
    }

    /// Where the code or data at an old address is now.
    pub fn new_address(&self, old: u64) -> u64 {
        self.target_at(old).map_or(old, |place| self.value_of(place))
    }
}

fn listed_sections<'a>(elf: &Elf<'a>) -> Result<Vec<Section<'a>>> {
    if elf.header.e_shnum == 0 || elf.sections.len() >= SHN_LORESERVE as usize {
        let what = format_args!("it has {} sections", elf.sections.len());
        return Err(not_understood(elf.file.start, what));
    }
    let mut sections = Vec::with_capacity(elf.sections.len());
    for header in &elf.sections {
        let mut data = Region::empty_at(elf.file.start);
        if header.sh_type != SHT_NULL && header.sh_size > 0 {
            data = elf.data(header)?;
        }
        sections.push(Section::new(elf.name(header)?, header.clone(), data)?);
    }
    Ok(sections)
}
