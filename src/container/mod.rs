//! File formats. They find objects and kernels, put changed bytes back, and know nothing of
//! instructions.
//!
//! Each row uses only the rows above it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `bytes/` | Checked reads, records with named fields, edits and ropes |
//! | `elf/`, `offload/` | ELF's own tables; clang's bundles, plain and compressed |
//! | `format`, `layout`, `rejection` | What the readers return |
//! | `hsa/`, `host/` | AMDGPU code objects; the ELF files, PE files and archives that carry bundles |
//! | `opencl/` | The binaries of Catalyst and Clover |
//! | `detect`, `traces`, `on_demand`, `part` | Telling formats apart; reading a table or a bundle when it is needed |
//! | `tree` | The containers of one file |
//! | `write_back/` | Carrying changed objects out through those containers |

mod bytes;
mod detect;
mod elf;
mod format;
mod host;
mod hsa;
mod layout;
mod offload;
mod on_demand;
mod opencl;
mod part;
mod rejection;
mod traces;
mod tree;
mod write_back;

pub(crate) use bytes::edit::Edits;
pub(crate) use bytes::moves::Moves;
pub(crate) use bytes::rope::Rope;
pub(crate) use elf::{RelocatedField, has_displaced_segments, is_unlinked};
pub use format::Format;
pub(crate) use hsa::descriptor::{Descriptor, RegisterCounts};
pub(crate) use hsa::descriptor_words::{DescriptorWord, descriptor_words};
pub(crate) use hsa::functions::{PADDING, S_CODE_END, S_NOP_0};
#[cfg(feature = "emulator")]
pub(crate) use hsa::launch;
pub(crate) use hsa::model::{CodeObject, CodeSection, MovedField, NewCode, PlacedObject};
pub(crate) use hsa::relabel;
pub(crate) use hsa::start_change::{FEWEST_INITIAL_SGPRS, InitialSgpr, StartChange};
pub(crate) use hsa::start_up::{StartUp, UserSgpr};
pub use layout::Resources;
pub(crate) use layout::{Function, KernelMetadata, Layout, ObjectSpan};
pub use offload::compression::Compression;
pub(crate) use part::{Opened, Part};
pub use traces::may_hold_gpu_code;
pub(crate) use tree::Tree;
pub(crate) use write_back::{Change, Fit, Fitting, NewPart};
