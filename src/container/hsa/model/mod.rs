//! An HSA code object of version 3 to 6, as a model that can be changed and written.
//!
//! ```text
//! CodeObject::read -> replace_code, raise_registers, replace_descriptor -> place -> code_mut -> write
//! ```
//!
//! Each section keeps its old header and bytes beside its new ones. Every table is fixed up from its
//! old bytes, so the order in which that happens does not matter. Only then are sections removed, and
//! indexes renumbered.
//!
//! Each row uses only the rows above it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `code`, `refusal`, `cursor`, `formula`, `leb128` | What the caller gives; errors; placing one thing after another; types of relocation; numbers |
//! | `section` | One section, old and new |
//! | `loads`, `inferred` | The sections of each load segment; sections for a file that lists none |
//! | `image` | The whole file, and where an old address is now |
//! | `addresses`, `offsets` | New places in memory, and in the file |
//! | `symbols`, `dynamic`, `counts`, `build_id`, `stale` | Fixing up one kind of table each; choosing the sections that cannot be |
//! | `descriptors`, then `relocations` | The same, for tables that need symbols |
//! | `unwind/`, `renumber` | Unwind tables; removing sections and their symbols |
//! | `output` | The new file |
//! | `object` | The steps in their order |

mod addresses;
mod build_id;
mod code;
mod counts;
mod cursor;
mod descriptors;
mod dynamic;
mod formula;
mod image;
mod inferred;
mod leb128;
mod loads;
mod object;
mod offsets;
mod output;
mod refusal;
mod relocations;
mod renumber;
mod section;
mod stale;
mod symbols;
mod unwind;

pub(crate) use code::{CodeSection, MovedField, NewCode};
pub(crate) use object::{CodeObject, PlacedObject};

#[cfg(test)]
mod tests;
