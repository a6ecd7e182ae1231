//! Growing the section of bundles of a Windows image or object file.
//!
//! An RVA is an address that counts from the start of the loaded image.

mod coff;
mod image;
mod image_pointers;
mod object;
mod symbols;
mod transplant;

pub(super) use object::grow as grow_object;
pub(super) use transplant::grow as grow_image;
