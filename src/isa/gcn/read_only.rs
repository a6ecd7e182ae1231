//! The codes of the sources that no instruction can write, such as `src_vccz`. A `Register` for one of
//! them is in `RegisterFile::Other`, and has its code as its number.

/// Every register with a code from this one on is read-only.
pub(crate) const FIRST: u16 = 128;

pub(crate) const VCCZ: u16 = 251;
pub(crate) const EXECZ: u16 = 252;
