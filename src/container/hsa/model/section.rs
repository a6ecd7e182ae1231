//! One section, as it was and as it will be.

use std::fmt::{self, Display};

use goblin::elf::SectionHeader;
use goblin::elf::section_header::{
    SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_PREINIT_ARRAY, SHT_PROGBITS,
};

use super::code::MovedField;
use super::refusal::{not_understood, refused};
use crate::container::bytes::moves::Moves;
use crate::container::bytes::record::Record;
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::limits::{LARGEST_ADDRESS, LARGEST_ALIGNMENT};
use crate::text::Text;

pub(super) const RELRO_PADDING: &[u8] = b".relro_padding";
pub(super) const DEBUG_FRAME: &[u8] = b".debug_frame";
pub(super) const EH_FRAME: &[u8] = b".eh_frame";
pub(super) const EH_FRAME_HDR: &[u8] = b".eh_frame_hdr";

/// What a section is for, as far as its place goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Code,
    /// Loaded, and code may refer to it.
    Data,
    /// It fills the rest of a page, so its size depends on its address.
    RelroPadding,
    /// Only the loader and other tools read it.
    Table,
}

impl Role {
    fn of(name: &[u8], header: &SectionHeader) -> Self {
        if header.is_executable() && header.sh_type != SHT_NOBITS {
            return Self::Code;
        }
        if !header.is_alloc() || matches!(name, EH_FRAME | EH_FRAME_HDR) {
            return Self::Table;
        }
        match header.sh_type {
            SHT_NOBITS if name == RELRO_PADDING => Self::RelroPadding,
            SHT_PROGBITS | SHT_NOBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY => {
                Self::Data
            }
            _ => Self::Table,
        }
    }
}

#[derive(Debug)]
pub(super) struct Section<'a> {
    pub name: &'a [u8],
    pub role: Role,
    pub old: SectionHeader,
    pub new: SectionHeader,
    /// Its old bytes.
    pub data: Region<'a>,
    /// Its new bytes, if they may differ.
    pub changed: Option<Vec<u8>>,
    /// `None` while each byte keeps its offset in the section.
    moves: Option<Moves>,
    /// In code that was replaced, the fields that relocations fill in.
    pub fields: Vec<MovedField>,
    pub is_dropped: bool,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a [u8], header: SectionHeader, data: Region<'a>) -> Result<Self> {
        let section = Self {
            name,
            role: Role::of(name, &header),
            new: header.clone(),
            old: header,
            data,
            changed: None,
            moves: None,
            fields: Vec::new(),
            is_dropped: false,
        };
        let alignment = section.alignment();
        if !alignment.is_power_of_two() || alignment > LARGEST_ALIGNMENT {
            let what = format_args!("{section} asks for an alignment of {alignment}");
            return Err(not_understood(data.start, what));
        }
        if section.old.sh_addr.saturating_add(section.old.sh_size) > LARGEST_ADDRESS {
            let what = format_args!("{section} ends past address {LARGEST_ADDRESS:#x}");
            return Err(not_understood(data.start, what));
        }
        Ok(section)
    }

    pub fn alignment(&self) -> u64 {
        self.old.sh_addralign.max(1)
    }

    /// Whether its size counts in the file, and not only in memory.
    pub fn is_stored(&self) -> bool {
        self.old.sh_type != SHT_NOBITS
    }

    pub fn old_end(&self) -> u64 {
        self.old.sh_addr + self.old.sh_size
    }

    pub fn new_end(&self) -> u64 {
        self.new.sh_addr + self.new.sh_size
    }

    /// Its new address less its old one, wrapping.
    pub fn shift(&self) -> u64 {
        self.new.sh_addr.wrapping_sub(self.old.sh_addr)
    }

    /// Whether bytes have moved within it.
    pub fn is_rearranged(&self) -> bool {
        self.moves.is_some()
    }

    pub fn replace(&mut self, bytes: Vec<u8>, moves: Moves) {
        let keeps_offsets = bytes.len() == self.data.len() && moves.is_identity();
        self.moves = if keeps_offsets { None } else { Some(moves) };
        self.set_bytes(bytes);
    }

    /// For a table that nothing points into.
    pub fn set_bytes(&mut self, bytes: Vec<u8>) {
        self.new.sh_size = bytes.len() as u64;
        self.changed = Some(bytes);
    }

    pub fn mark_dropped(&mut self) {
        self.is_dropped = true;
        self.set_bytes(Vec::new());
    }

    /// Its bytes as they are now.
    pub fn bytes(&self) -> &[u8] {
        self.changed.as_deref().unwrap_or(self.data.bytes)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.changed.get_or_insert_with(|| self.data.bytes.to_vec())
    }

    /// Writes at a new offset. The section is copied only once a byte of it differs.
    pub fn overwrite(&mut self, offset: u64, new: &[u8]) -> Result<()> {
        if offset.saturating_add(new.len() as u64) > self.bytes().len() as u64 {
            let why = format_args!("a field at offset {offset} would lie outside {self}");
            return Err(refused(self.data.start, why));
        }
        let range = offset as usize..offset as usize + new.len();
        if self.bytes()[range.clone()] != *new {
            self.bytes_mut()[range].copy_from_slice(new);
        }
        Ok(())
    }

    /// Its old entries, each with its offset in the outermost buffer.
    pub fn entries<R: Record + 'a>(&self) -> Result<impl Iterator<Item = (usize, R)> + use<'a, R>> {
        if !self.data.len().is_multiple_of(R::SIZE) {
            let message = format!("{self} ends within an entry; the file is damaged");
            return Err(Error::malformed(self.data.start, message));
        }
        Ok(self.data.table())
    }

    /// The new offset of what started at `old`. An offset outside the section, which may have wrapped
    /// below 0, keeps its distance from the nearer end.
    pub fn start_of(&self, old: u64) -> u64 {
        self.moved(old, Moves::start_of)
    }

    /// The new offset of the end of what ended at `old`.
    pub fn end_of(&self, old: u64) -> u64 {
        self.moved(old, Moves::end_of)
    }

    fn moved(&self, old: u64, look_up: fn(&Moves, usize) -> usize) -> u64 {
        let Some(moves) = &self.moves else { return old };
        if old <= self.old.sh_size {
            (look_up(moves, old as usize) as u64).min(self.new.sh_size)
        } else if old.cast_signed() < 0 {
            old
        } else {
            old - self.old.sh_size + self.new.sh_size
        }
    }
}

impl Display for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "section `{}`", Text::new(self.name))
    }
}
