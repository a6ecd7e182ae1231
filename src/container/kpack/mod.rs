//! AMD's kpack archives, which hold the code objects of several hosts, and the hosts' references to them.
//!
//! ```text
//! KPAK, u32 version, u64 offset of the index, zeros up to 64
//! the objects in a row; or a u32 count, then for each a u32 size and a zstd frame
//! the index, in MessagePack: toc["lib/x.so#0"]["gfx1030"] = {ordinal, original_size}
//! ```

pub(crate) mod archive;
pub(crate) mod contents;
#[cfg_attr(not(feature = "metadata"), path = "no_index.rs")]
pub(crate) mod index;
