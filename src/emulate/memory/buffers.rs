//! The buffers of a launch, by their addresses.

use std::borrow::Cow;
use std::ops::Range;

use super::{GlobalMemory, UNDEFINED};
use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::error::{Error, ErrorKind, Result};

/// A fault names a buffer that starts within this distance of its address.
const NEARBY: u64 = 1 << 34;

#[derive(Debug)]
pub(crate) struct Buffer<'a> {
    pub address: u64,
    /// They are copied when they are first written, so that a fault leaves the caller's as they were.
    pub bytes: Cow<'a, [u8]>,
    pub is_writable: bool,
    /// What a message calls it.
    pub name: String,
}

impl Buffer<'_> {
    fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }
}

/// Some bytes of one buffer.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub buffer: usize,
    pub range: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct AddressSpace<'a> {
    /// In the order of their addresses.
    pub(super) buffers: Vec<Buffer<'a>>,
    /// The index of the buffer that was used last.
    recent: usize,
}

impl<'a> AddressSpace<'a> {
    /// Fails if two of the buffers overlap.
    pub fn new(mut buffers: Vec<Buffer<'a>>) -> Result<Self> {
        buffers.sort_by_key(|buffer| (buffer.address, buffer.bytes.len()));
        for [first, second] in buffers.array_windows() {
            if first.end() > second.address {
                let message = format!("{} overlaps {}", second.name, first.name);
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
        }
        Ok(Self { buffers, recent: 0 })
    }

    /// The address and the new contents of each buffer that was written to.
    pub fn into_changes(self) -> Vec<(u64, Vec<u8>)> {
        let mut changes = Vec::new();
        for buffer in self.buffers {
            if buffer.is_writable
                && let Cow::Owned(bytes) = buffer.bytes
            {
                changes.push((buffer.address, bytes));
            }
        }
        changes
    }

    /// `likely` is the index of the buffer to try first.
    #[inline]
    pub(super) fn find(&self, reach: Reach, likely: usize) -> Outcome<Span> {
        if let Some(span) = self.span_in(likely, reach) {
            return Ok(span);
        }
        let after = self.buffers.partition_point(|buffer| buffer.address <= reach.address);
        self.span_in(after.wrapping_sub(1), reach).ok_or_else(|| self.refusal(reach).into())
    }

    #[inline]
    fn span_in(&self, index: usize, reach: Reach) -> Option<Span> {
        let buffer = self.buffers.get(index)?;
        let start = usize::try_from(reach.address.checked_sub(buffer.address)?).ok()?;
        let end = start.checked_add(reach.bytes)?;
        if end > buffer.bytes.len() || (reach.verb == Verb::Writes && !buffer.is_writable) {
            return None;
        }
        Some(Span { buffer: index, range: start..end })
    }

    #[cold]
    fn refusal(&self, reach: Reach) -> Cause {
        if reach.address.abs_diff(UNDEFINED) < NEARBY {
            return Cause::Undefined;
        }
        let distance = |buffer: &Buffer<'_>| {
            reach.address.abs_diff(reach.address.clamp(buffer.address, buffer.end()))
        };
        let nearest = self.buffers.iter().min_by_key(|buffer| distance(buffer));
        let Some(buffer) = nearest.filter(|buffer| distance(buffer) < NEARBY) else {
            return Cause::OutsideBuffers { reach, hint: "".into() };
        };
        let offset = reach.address.wrapping_sub(buffer.address) as i64;
        let size = buffer.bytes.len();
        if offset >= 0 && offset as usize + reach.bytes <= size {
            return Cause::ReadOnly { reach, buffer: buffer.name.as_str().into() };
        }
        let hint =
            format!(": that is at offset {offset} of {}, which has {size} bytes", buffer.name);
        Cause::OutsideBuffers { reach, hint: hint.into() }
    }
}

impl GlobalMemory for AddressSpace<'_> {
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome {
        let span =
            self.find(Reach { verb: Verb::Reads, address, bytes: bytes.len() }, self.recent)?;
        self.recent = span.buffer;
        bytes.copy_from_slice(&self.buffers[span.buffer].bytes[span.range]);
        Ok(())
    }

    fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        let span =
            self.find(Reach { verb: Verb::Writes, address, bytes: bytes.len() }, self.recent)?;
        self.recent = span.buffer;
        self.buffers[span.buffer].bytes.to_mut()[span.range].copy_from_slice(bytes);
        Ok(())
    }
}
