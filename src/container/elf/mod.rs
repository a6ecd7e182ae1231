//! ELF's own tables, for the formats that are built on it. Fields have the names of the System V ABI.
//!
//! goblin decodes the headers and symbols. Its whole-file parser is not used, because it rejects
//! names that are not UTF-8 and reads tables that no format here needs.

mod dynamic;
mod file;
mod header;
mod notes;
mod relocations;
mod relr;
mod symbols;
pub(crate) mod write;

pub(crate) use dynamic::{DynamicEntry, DynamicTables, sections_from_segments};
pub(crate) use file::{Elf, Place, Section};
pub(crate) use header::{MAGIC, has_displaced_segments, is_unlinked, machine, read_header};
pub(crate) use notes::{Note, append_note, notes_in};
pub(crate) use relocations::{RelocatedField, Relocation, RelocationTable};
pub(crate) use relr::SHT_RELR;
pub(crate) use symbols::{STT_AMDGPU_HSA_KERNEL, Symbol, SymbolTable};
