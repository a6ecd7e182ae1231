//! A span of the input that knows where it lies, so that every read is checked and every error placed.

use std::fmt::Display;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::position::sort_by_place;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes` in the outermost buffer.
    pub start: usize,
}

impl<'a> Region<'a> {
    /// The outermost buffer: the file, or a bundle's inflated data.
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { bytes, start: 0 }
    }

    pub fn empty_at(start: usize) -> Self {
        Self { bytes: &[], start }
    }

    /// A range that is known to lie in `buffer`.
    pub fn of(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self::whole(buffer).at(range)
    }

    /// A range of the outermost buffer that is known to lie in this region.
    pub fn at(self, range: Range<usize>) -> Self {
        Self {
            bytes: &self.bytes[range.start - self.start..range.end - self.start],
            start: range.start,
        }
    }

    /// The place of `inner`, which a decoder has borrowed from this region. An empty one may be from anywhere.
    pub fn around(self, inner: &[u8]) -> Self {
        if inner.is_empty() {
            return Self::empty_at(self.start);
        }
        let start = self.start + (inner.as_ptr().addr() - self.bytes.as_ptr().addr());
        self.at(start..start + inner.len())
    }

    pub fn without_leading_zeros(self) -> Self {
        let zeros = self.bytes.iter().position(|&byte| byte != 0).unwrap_or(self.len());
        self.at(self.start + zeros..self.end())
    }

    pub fn len(self) -> usize {
        self.bytes.len()
    }

    /// The offset of its end in the outermost buffer.
    pub fn end(self) -> usize {
        self.start + self.len()
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn contains(self, inner: Region<'_>) -> bool {
        self.start <= inner.start && inner.end() <= self.end()
    }

    /// The part that a table entry describes. `what` names it in the error.
    pub fn part(self, offset: u64, size: u64, what: impl Display) -> Result<Self> {
        let inside = offset.checked_add(size).is_some_and(|end| end <= self.len() as u64);
        if !inside {
            let message = format!(
                "{what} ({size} bytes) does not fit in its parent, which ends at offset {}; \
                 the file is truncated or damaged",
                self.end()
            );
            let offset = usize::try_from(offset).unwrap_or(usize::MAX);
            return Err(Error::malformed(self.start.saturating_add(offset), message));
        }
        let offset = offset as usize;
        let size = size as usize;
        Ok(Self { bytes: &self.bytes[offset..offset + size], start: self.start + offset })
    }

    /// Everything from `offset` on.
    pub fn rest(self, offset: u64, what: impl Display) -> Result<Self> {
        self.part(offset, (self.len() as u64).saturating_sub(offset), what)
    }

    /// Splits `size` bytes off the front.
    pub fn take(&mut self, size: u64, what: &str) -> Result<Self> {
        let front = self.part(0, size, what)?;
        *self = Self { bytes: &self.bytes[front.len()..], start: self.start + front.len() };
        Ok(front)
    }

    /// The NUL-terminated name at `offset` of a string table.
    pub fn name_at(self, offset: usize, limits: &Limits) -> Result<Self> {
        let rest = self.rest(offset as u64, "a name")?;
        let Some(length) = memchr::memchr(0, rest.bytes) else {
            return Err(Error::malformed(rest.start, "a name runs past the end of its table"));
        };
        limits.check_name(length, rest.start)?;
        Ok(Self { bytes: &rest.bytes[..length], start: rest.start })
    }

    /// What lies between `prefix` and `suffix`, if the region has both.
    pub fn between(self, prefix: &[u8], suffix: &[u8]) -> Option<Self> {
        let bytes = self.bytes.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some(Self { bytes, start: self.start + prefix.len() })
    }
}

/// Puts `items` in file order. Fails if the regions of two share a byte, since an edit to one would
/// then silently change the other. `what` names them in the error.
pub(crate) fn sort_disjoint<'a, T>(
    items: &mut [T],
    region_of: impl Fn(&T) -> Region<'a>,
    what: &str,
) -> Result<()> {
    sort_by_place(items, |item| region_of(item).start);
    let mut previous_end = 0;
    for item in items.iter() {
        let region = region_of(item);
        if region.len() == 0 {
            continue;
        }
        if region.start < previous_end {
            let message = format!("two {what} overlap; the file is damaged");
            return Err(Error::malformed(region.start, message));
        }
        previous_end = region.end();
    }
    Ok(())
}
