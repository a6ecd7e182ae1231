//! ELF's own tables, for the formats that are built on it.
//!
//! goblin decodes the headers and symbols. Its whole-file parser is not used, because it rejects
//! names that are not UTF-8 and reads tables that no format here needs.

pub(crate) mod dynamic;
mod file;
mod relocations;

pub(crate) use file::*;
pub(crate) use relocations::{RelocatedField, RelocationTable};
