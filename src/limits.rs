//! Every limit on input, in one place.

use crate::error::{Error, ErrorKind, Remedy, Result};

/// Padding can make a small bundle inflate to any multiple of its size.
const FREELY_INFLATED: u64 = 256 << 20;

/// How much a file may claim before it is refused. The defaults are well above what real files need.
///
/// ```
/// let mut options = amdpatch::ReadOptions::default();
/// options.limits.name_bytes *= 2;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Entries in any one table: sections, symbols, kernels.
    pub table_entries: u64,
    /// Bytes in one name.
    pub name_bytes: u64,
    /// Bytes that one compressed bundle inflates to. Each thread holds one at a time.
    pub inflated_bytes: u64,
    /// Bytes that all the bundles of a file inflate to.
    pub total_inflated_bytes: u64,
    /// How many times their own size a file's bundles may inflate to, beyond the first 256 MiB.
    pub inflation_ratio: u64,
    /// How many times the size of their tables a file's names may add up to. Names can share bytes.
    pub name_ratio: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            table_entries: 1 << 22,
            name_bytes: 1 << 16,
            inflated_bytes: 1 << 30,
            total_inflated_bytes: 1 << 35,
            inflation_ratio: 1 << 10,
            name_ratio: 16,
        }
    }
}

impl Limits {
    pub(crate) fn check_table(&self, what: &str, count: u64, offset: usize) -> Result<()> {
        check(what, count, "table_entries", self.table_entries, offset)
    }

    pub(crate) fn check_inflated(&self, size: u64, offset: usize) -> Result<()> {
        check("inflated bytes in a bundle", size, "inflated_bytes", self.inflated_bytes, offset)
    }

    pub(crate) fn check_total_inflated(&self, size: u64, compressed: usize) -> Result<()> {
        check("inflated bytes in all", size, "total_inflated_bytes", self.total_inflated_bytes, 0)?;
        let ratio = size.saturating_sub(FREELY_INFLATED).div_ceil(compressed.max(1) as u64);
        check(
            "inflated bytes for each compressed one",
            ratio,
            "inflation_ratio",
            self.inflation_ratio,
            0,
        )
    }

    /// `total` is the length of the names so far, and `stored` the size of the tables that hold them.
    #[inline]
    pub(crate) fn check_names(&self, total: usize, stored: usize, offset: usize) -> Result<()> {
        if total <= stored {
            return Ok(());
        }
        let ratio = total.div_ceil(stored.max(1)) as u64;
        check(
            "bytes of names for each byte of their tables",
            ratio,
            "name_ratio",
            self.name_ratio,
            offset,
        )
    }

    pub(crate) fn check_name(&self, length: usize, offset: usize) -> Result<()> {
        check("bytes in a name", length as u64, "name_bytes", self.name_bytes, offset)
    }
}

fn check(what: &str, count: u64, name: &'static str, limit: u64, offset: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!(
        "{count} {what} is past the limit of {limit}; if the file is sound, raise `{name}`"
    );
    Err(Error::new(ErrorKind::LimitExceeded, message)
        .at(offset)
        .with_remedy(Remedy::RaiseLimit(name)))
}
