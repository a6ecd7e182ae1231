//! Files for the CPU that carry offload bundles.

pub(crate) mod archive;
pub(crate) mod hip;
pub(crate) mod listing;
pub(crate) mod no_bundles;
pub(crate) mod pe;
pub(crate) mod pe_records;
pub(crate) mod sections;
