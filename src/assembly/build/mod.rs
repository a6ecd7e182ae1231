//! From the kernels of another build to drafts.
//!
//! A kernel comes with its descriptor and its metadata. A compiler may rely on which registers each helper
//! leaves alone, so the kernel must also go on calling the helpers that it was compiled with. Those that
//! differ from the object's own are copied in behind it. Data is shared with the other kernels, so it is
//! never copied: the object must have the same.

mod data;
mod helpers;
mod take;

pub(super) use take::OtherBuild;
