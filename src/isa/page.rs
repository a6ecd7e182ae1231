//! A few kilobytes of a listing. Short texts are padded, and copied whole, which needs neither a loop nor a check for
//! room.

const ROOM: usize = 1 << 13;
/// No line is nearly this long.
const LONGEST_LINE: usize = 1 << 11;
/// The most bytes that a padded text has.
const WIDEST_COPY: usize = 32;
/// Room for a copy at any place that a `u8` can name.
const LINE_ROOM: usize = 256 + WIDEST_COPY;

/// A short text, and then bytes that do not count.
#[derive(Clone, Copy)]
pub(crate) struct Padded<const SIZE: usize> {
    pub bytes: [u8; SIZE],
    pub length: u8,
}

impl<const SIZE: usize> Padded<SIZE> {
    pub const EMPTY: Self = Self { bytes: [0; SIZE], length: 0 };

    /// `None` if the text is too long.
    pub fn new(text: &str) -> Option<Self> {
        let mut bytes = [0; SIZE];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self { bytes, length: text.len() as u8 })
    }
}

/// Its user starts no line once it [is full](Self::is_full).
pub(crate) struct Page {
    bytes: Box<[u8; ROOM + LINE_ROOM]>,
    length: usize,
}

impl Page {
    pub fn new() -> Self {
        Self { bytes: Box::new([0; _]), length: 0 }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.length > ROOM - LONGEST_LINE
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    #[inline]
    pub fn push_padded<const SIZE: usize>(&mut self, text: &Padded<SIZE>) {
        self.bytes[self.length..][..SIZE].copy_from_slice(&text.bytes);
        self.length += usize::from(text.length);
    }

    /// Has `write` write a line, or a part of one.
    #[inline(always)]
    pub fn write_line(&mut self, write: impl FnOnce(&mut Line<'_>)) {
        if let Some(bytes) = self.bytes[self.length..].first_chunk_mut() {
            let mut line = Line { bytes, length: 0 };
            write(&mut line);
            self.length += usize::from(line.length);
        }
    }

    /// Has `write` write one line after another, until it gives `None` or the page is full. What it wrote in that last
    /// call is dropped.
    #[inline(always)]
    pub fn write_lines(&mut self, mut write: impl FnMut(&mut Line<'_>) -> Option<()>) {
        let bytes = &mut *self.bytes;
        let mut length = self.length;
        while length <= ROOM - LONGEST_LINE
            && let Some(bytes) = bytes[length..].first_chunk_mut()
        {
            let mut line = Line { bytes, length: 0 };
            if write(&mut line).is_none() {
                break;
            }
            length += usize::from(line.length);
        }
        self.length = length;
    }
}

/// A line that is being written. It must stay under 256 bytes.
pub(crate) struct Line<'a> {
    bytes: &'a mut [u8; LINE_ROOM],
    length: u8,
}

impl Line<'_> {
    #[inline(always)]
    pub fn push<const SIZE: usize>(&mut self, bytes: [u8; SIZE]) {
        self.push_padded(&Padded { bytes, length: SIZE as u8 });
    }

    #[inline(always)]
    pub fn push_padded<const SIZE: usize>(&mut self, text: &Padded<SIZE>) {
        self.bytes[self.length.into()..][..SIZE].copy_from_slice(&text.bytes);
        self.length += text.length;
    }

    /// Adds bytes that the caller is to write.
    #[inline(always)]
    pub fn extend<const SIZE: usize>(&mut self) -> &mut [u8; SIZE] {
        let start = usize::from(self.length);
        self.length += SIZE as u8;
        let (chunks, _) = self.bytes[start..].as_chunks_mut();
        &mut chunks[0]
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.length -= 1;
    }
}
