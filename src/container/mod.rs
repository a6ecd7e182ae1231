//! File formats. They find objects and kernels, put changed bytes back, and know nothing of
//! instructions.
//!
//! Each row uses only the rows above it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `bytes/` | Checked reads, records with named fields, edits and ropes |
//! | `elf/`, `offload/` | ELF's own tables; clang's bundles, plain and compressed, and OpenMP's images |
//! | `format`, `layout`, `rejection` | What the readers return |
//! | `hsa/`, `host/` | AMDGPU code objects; the ELF files, PE files and archives that carry bundles |
//! | `opencl/`, `kpack/`, `raw` | The binaries of Catalyst and Clover; kpack archives; bare instructions |
//! | `detect`, `traces`, `on_demand`, `part` | Telling formats apart; reading a table or a bundle when it is needed |
//! | `host_parts`, `scan` | The parts in a host's sections; those that no table lists |
//! | `tree` | The containers of one file |
//! | `write_back/` | Carrying changed objects out through those containers |

mod bytes;
mod detect;
mod elf;
mod format;
mod host;
mod host_parts;
mod hsa;
mod kpack;
mod layout;
mod offload;
mod on_demand;
mod opencl;
mod part;
mod raw;
mod rejection;
mod scan;
mod traces;
mod tree;
mod write_back;

pub(crate) use bytes::edit::Edits;
pub(crate) use bytes::moves::Moves;
pub(crate) use bytes::rope::Rope;
#[cfg(feature = "install")]
pub(crate) use bytes::{msgpack, region::Region};
pub(crate) use elf::{Place as SectionPlace, RelocatedField, has_displaced_segments, is_unlinked};
pub use format::Format;
pub(crate) use hsa::descriptor::{Descriptor, RegisterCounts};
pub(crate) use hsa::descriptor_words::{DescriptorWord, descriptor_words};
pub(crate) use hsa::directives::Directive;
pub(crate) use hsa::entry_change::{Entries, EntryChange, EntryKey};
pub(crate) use hsa::functions::{PADDING, S_CODE_END, S_NOP_0};
#[cfg(feature = "emulator")]
pub(crate) use hsa::launch;
pub(crate) use hsa::memory_map::{
    Datum, Fixup, LoadedSection, MappedSymbol, MemoryMap, Referent, SymbolKind,
};
pub(crate) use hsa::model::{CodeObject, CodeSection, MovedField, NewCode, PlacedObject};
pub(crate) use hsa::relabel;
pub(crate) use hsa::start_change::{FEWEST_INITIAL_SGPRS, InitialSgpr, StartChange};
pub(crate) use hsa::start_up::{StartUp, UserSgpr};
#[cfg(feature = "install")]
pub(crate) use kpack::contents::Reference as KpackReference;
pub use layout::Resources;
pub(crate) use layout::{Function, KernelMetadata, Layout, ObjectSpan};
pub use offload::compression::Compression;
pub(crate) use part::{Opened, Part};
pub use traces::may_hold_gpu_code;
#[cfg(feature = "install")]
pub(crate) use tree::kpack_reference;
pub(crate) use tree::{Search, Tree};
pub(crate) use write_back::{Change, Fit, Fitting, NewPart};
