//! The two sections that clang gives a host with HIP code, whether that is an ELF or a Windows file.
//!
//! ```text
//! .hip_fatbin          bundles, each at a multiple of 4096
//! .hipFatBinSegment    a record for each bundle, which points at it
//! ```

use crate::container::bytes::record::{Record, record};

pub(crate) const BUNDLES: &str = ".hip_fatbin";
pub(crate) const RECORDS: &str = ".hipFatBinSegment";

record! {
    /// What a host passes to `__hipRegisterFatBinary`. The section [`RECORDS`] is a table of these.
    pub(crate) struct FatBinaryRecord, 24 bytes {
        magic: u32,
        version: u32,
        /// The address of the bundle.
        binary: u64,
        unused: u64,
    }
}
