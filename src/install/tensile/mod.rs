//! Tensile's libraries, in which rocBLAS and hipBLASLt keep their matrix kernels.
//!
//! ```text
//! TensileLibrary_lazy_gfxN.dat            the first index that is loaded; it names the others
//! TensileLibrary_..._gfxN.dat, .co        an index of tuned kernels, and their code
//! ..._fallback.dat, ..._gfxN.hsaco        an index that all GPUs share, and compiled code for each
//! TensileLiteLibrary_lazy_Mapping.dat     hipBLASLt's: the file of each range of solutions
//! hipblasltExtOpLibrary.dat               hipBLASLt's: its other kernels, by GPU
//! ```
//!
//! Newer releases put all of a GPU's files into a folder of its name.

mod index;
mod names;

pub(super) use index::{Renaming, other_gpu_in, rename_in, validate};
pub(super) use names::{
    is_code, is_first_index, is_index, is_index_of_tuned, is_tuned, library_of, new_name,
};
