//! What some work-groups read and wrote while others ran beside them.
//!
//! They read the buffers as they were beforehand, and their writes are kept aside. If they read no byte that
//! an earlier group has written meanwhile, they did just what they would have done after it.

use std::collections::HashMap;
use std::ops::Range;

use super::GlobalMemory;
use super::buffers::AddressSpace;
use crate::emulate::fault::{Cause, Outcome, Reach, Verb};
use crate::emulate::registers::each_lane;

/// A line has a bit for each of its bytes in one word.
const LINE: usize = 64;
const PAGE: usize = 4096;
/// The most that a page adds to a journal, with the spare room of its lists.
const PAGE_COST: u64 = (PAGE + 3 * size_of::<Page>()) as u64;

/// A bit for each byte of a page.
type Marks = [u64; PAGE / LINE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct PageId {
    buffer: usize,
    number: usize,
}

#[derive(Debug)]
struct Page {
    id: PageId,
    /// The bytes that were read before they were written, if they ever were.
    read: Marks,
    written: Marks,
    /// Empty until something is written.
    bytes: Vec<u8>,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pages: Vec<Page>,
    indexes: HashMap<PageId, usize>,
    /// The index of the page that was used last.
    recent: usize,
    /// Work-groups that touch more pages than this are run alone instead.
    most_pages: u64,
}

/// The bytes that the journals before some journal have written.
#[derive(Debug, Default)]
pub(crate) struct Written(HashMap<PageId, Marks>);

impl Journal {
    /// Whether it read a byte that is no longer as it was.
    pub fn is_stale(&self, earlier: &Written) -> bool {
        for page in &self.pages {
            if let Some(written) = earlier.0.get(&page.id)
                && page.read.iter().zip(written).any(|(read, written)| read & written != 0)
            {
                return true;
            }
        }
        false
    }

    /// Makes its writes.
    pub fn apply(self, space: &mut AddressSpace<'_>, all: &mut Written) {
        for page in self.pages.iter().filter(|page| !page.bytes.is_empty()) {
            let marks = all.0.entry(page.id).or_insert([0; _]);
            let target = &mut space.buffers[page.id.buffer].bytes.to_mut()[page.id.number * PAGE..];
            for (line, &written) in page.written.iter().enumerate() {
                marks[line] |= written;
                for byte in each_lane(written) {
                    target[line * LINE + byte] = page.bytes[line * LINE + byte];
                }
            }
        }
    }

    #[inline]
    fn page(&mut self, id: PageId) -> Outcome<&mut Page> {
        if self.pages.get(self.recent).is_none_or(|page| page.id != id) {
            self.recent = *self.indexes.entry(id).or_insert(self.pages.len());
        }
        if self.recent == self.pages.len() {
            if self.pages.len() as u64 == self.most_pages {
                // Nobody sees this: after any fault, the groups are run again without a journal.
                return Err(Cause::NotModelled.into());
            }
            self.pages.push(Page { id, read: [0; _], written: [0; _], bytes: Vec::new() });
        }
        Ok(&mut self.pages[self.recent])
    }
}

/// The buffers, as those who keep a journal see them.
#[derive(Debug)]
pub(crate) struct Journaled<'s, 'a> {
    space: &'s AddressSpace<'a>,
    pub journal: Journal,
    recent_buffer: usize,
}

impl<'s, 'a> Journaled<'s, 'a> {
    /// An access fails once the journal would take more than `most_bytes`.
    pub fn new(space: &'s AddressSpace<'a>, most_bytes: u64) -> Self {
        let journal = Journal { most_pages: most_bytes / PAGE_COST, ..Journal::default() };
        Self { space, journal, recent_buffer: 0 }
    }
}

/// The part of an access that lies in one line.
struct Piece {
    page: usize,
    line: usize,
    /// A bit for each of its bytes in that line.
    marks: u64,
    in_page: Range<usize>,
    in_access: Range<usize>,
}

/// `range` is that of an access in its buffer.
#[inline]
fn pieces(range: Range<usize>) -> impl Iterator<Item = Piece> {
    (range.start / LINE..range.end.div_ceil(LINE)).map(move |line| {
        let start = range.start.max(line * LINE);
        let length = range.end.min((line + 1) * LINE) - start;
        Piece {
            page: start / PAGE,
            line: start % PAGE / LINE,
            marks: u64::MAX >> (LINE - length) << (start % LINE),
            in_page: start % PAGE..start % PAGE + length,
            in_access: start - range.start..start - range.start + length,
        }
    })
}

impl GlobalMemory for Journaled<'_, '_> {
    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Outcome {
        let reach = Reach { verb: Verb::Reads, address, bytes: bytes.len() };
        let span = self.space.find(reach, self.recent_buffer)?;
        self.recent_buffer = span.buffer;
        let buffer = &self.space.buffers[span.buffer];
        bytes.copy_from_slice(&buffer.bytes[span.range.clone()]);
        if !buffer.is_writable {
            return Ok(());
        }
        for piece in pieces(span.range) {
            let page = self.journal.page(PageId { buffer: span.buffer, number: piece.page })?;
            let own = piece.marks & page.written[piece.line];
            page.read[piece.line] |= piece.marks & !own;
            for byte in each_lane(own >> (piece.in_page.start % LINE)) {
                bytes[piece.in_access.start + byte] = page.bytes[piece.in_page.start + byte];
            }
        }
        Ok(())
    }

    fn store(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        let reach = Reach { verb: Verb::Writes, address, bytes: bytes.len() };
        let span = self.space.find(reach, self.recent_buffer)?;
        self.recent_buffer = span.buffer;
        for piece in pieces(span.range) {
            let page = self.journal.page(PageId { buffer: span.buffer, number: piece.page })?;
            page.bytes.resize(PAGE, 0);
            page.bytes[piece.in_page].copy_from_slice(&bytes[piece.in_access]);
            page.written[piece.line] |= piece.marks;
        }
        Ok(())
    }
}
