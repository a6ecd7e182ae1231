//! A span of the input that knows where it lies, so that every read is checked and every error placed.

use std::fmt::Display;
use std::ops::Range;

use byteorder::{ByteOrder, LittleEndian};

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

    pub fn without_leading_zeros(self) -> Self {
        let zeros = self.bytes.iter().position(|&byte| byte != 0).unwrap_or(self.len());
        self.at(self.start + zeros..self.end())
    }

    /// Each whole record of a table, with its offset in the outermost buffer.
    pub fn records<const SIZE: usize>(self) -> impl Iterator<Item = (usize, Record<SIZE>)> + 'a {
        (self.start..)
            .step_by(SIZE)
            .zip(self.bytes.as_chunks().0.iter().map(|&bytes| Record(bytes)))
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

    pub fn take_u32(&mut self, what: &str) -> Result<u32> {
        Ok(LittleEndian::read_u32(self.take(4, what)?.bytes))
    }

    pub fn take_u64(&mut self, what: &str) -> Result<u64> {
        Ok(LittleEndian::read_u64(self.take(8, what)?.bytes))
    }

    /// The fixed-size record at `offset`.
    pub fn record<const SIZE: usize>(self, offset: u64, what: &str) -> Result<Record<SIZE>> {
        let mut bytes = [0; SIZE];
        bytes.copy_from_slice(self.part(offset, SIZE as u64, what)?.bytes);
        Ok(Record(bytes))
    }

    /// The NUL-terminated name at `offset` of a string table.
    pub fn name_at(self, offset: usize, limits: &Limits) -> Result<Self> {
        let rest = self.rest(offset as u64, "a name")?;
        let length = memchr::memchr(0, rest.bytes)
            .ok_or_else(|| Error::malformed(rest.start, "a name runs past the end of its table"))?;
        limits.check_name(length, rest.start)?;
        Ok(Self { bytes: &rest.bytes[..length], start: rest.start })
    }

    /// What lies between `prefix` and `suffix`, if the region has both.
    pub fn between(self, prefix: &[u8], suffix: &[u8]) -> Option<Self> {
        let bytes = self.bytes.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some(Self { bytes, start: self.start + prefix.len() })
    }
}

/// A structure whose fields are read at offsets that its format fixes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<const SIZE: usize>(pub [u8; SIZE]);

impl<const SIZE: usize> Record<SIZE> {
    pub fn u16(&self, at: usize) -> u16 {
        LittleEndian::read_u16(&self.0[at..])
    }

    pub fn u32(&self, at: usize) -> u32 {
        LittleEndian::read_u32(&self.0[at..])
    }

    pub fn u64(&self, at: usize) -> u64 {
        LittleEndian::read_u64(&self.0[at..])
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
    check_disjoint(items.iter().map(region_of), what)
}

/// Fails if two of the regions, which are sorted by start, share a byte. An edit to one would then
/// silently change the other.
pub(crate) fn check_disjoint<'a>(
    sorted: impl IntoIterator<Item = Region<'a>>,
    what: &str,
) -> Result<()> {
    let mut end = 0;
    for region in sorted.into_iter().filter(|region| region.len() > 0) {
        if region.start < end {
            let message = format!("two {what} overlap; the file is damaged");
            return Err(Error::malformed(region.start, message));
        }
        end = region.end();
    }
    Ok(())
}
