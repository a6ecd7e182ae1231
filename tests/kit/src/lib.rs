//! Writers of test input, and an interpreter to run the output.
//!
//! Nothing here uses amdpatch, so that a mistake in it cannot hide behind the same mistake here.

pub mod amdcl2;
pub mod bundle;
pub mod catalyst;
pub mod clover;
pub mod elf;
pub mod interpreter;
pub mod kpack;
pub mod msgpack;
pub mod openmp;
pub mod plain;
pub mod tensile;
pub mod terascale;
pub mod wheel;
