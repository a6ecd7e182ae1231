//! File formats, one to a file. They find objects and kernels, and know nothing of instructions.

mod amdcl2;
mod archive;
mod bundle;
mod cal;
mod catalyst;
mod clover;
mod code_object;
mod compressed;
mod descriptor;
mod dynamic;
mod edit;
mod elf;
mod elf_host;
mod elf_shrink;
mod elf_target;
mod format;
mod functions;
mod kernel_header;
mod layout;
#[cfg(feature = "metadata")]
mod metadata;
mod notes;
mod pal;
mod pe;
mod region;
mod register_settings;
pub(crate) mod relabel;
mod rope;
mod traces;
mod tree;
mod write_back;

pub use compressed::Compression;
pub(crate) use descriptor::{Descriptor, DescriptorWord, descriptor_words};
pub(crate) use edit::{Change, Edits};
pub(crate) use elf::is_unlinked;
pub use format::Format;
pub use layout::Resources;
pub(crate) use layout::{Described, Function, Layout, ObjectSpan};
pub(crate) use rope::Rope;
pub use traces::may_hold_gpu_code;
pub(crate) use tree::{Opened, Part, Tree};
pub(crate) use write_back::{Fit, NewPart};
