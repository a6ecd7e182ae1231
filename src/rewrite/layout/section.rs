//! Putting the functions of one section one after another, as an assembler would.
//!
//! Each starts at the first place after the one before it that keeps its alignment, and never earlier
//! than it did. The part of a gap that alignment does not explain stays, and so does the padding after
//! the last instruction, which the GPU prefetches. What may be data moves whole.

use std::ops::Range;

use super::image::Image;
use crate::container::{CodeSection, MovedField, NewCode, PADDING, S_CODE_END, S_NOP_0};
use crate::program::Kernel;
use crate::target::{Family, Gpu};

const WORD: usize = 4;
const CACHE_LINE: usize = 64;
const CACHE_LINE_OF_GFX11: usize = 128;
/// The hardware takes a kernel's address without its low eight bits.
const KERNEL_ALIGNMENT: usize = 256;

pub(in crate::rewrite) struct SectionLayout {
    pub code: NewCode,
    /// The new offset of each function.
    pub starts: Vec<usize>,
}

/// What one section has.
pub(in crate::rewrite) struct Contents<'a> {
    pub section: &'a CodeSection,
    /// The object's.
    pub buffer: &'a [u8],
    /// In order, each under one of its names, which is a kernel's if it has such.
    pub functions: &'a [(Kernel<'a>, Image)],
    /// The offset in the buffer of each label of the object that is no function, in order.
    pub labels: &'a [usize],
    pub gpu: Gpu,
}

/// Something that moves whole, or a function that has been laid out.
struct Piece<'a> {
    /// Offsets in the section.
    old: Range<usize>,
    bytes: &'a [u8],
    image: Option<&'a Image>,
    /// It moves by a multiple of this.
    alignment: usize,
    /// Whether the words around it that look like padding may be a part of it.
    holds_its_gaps: bool,
}

pub(in crate::rewrite) fn arrange(contents: &Contents<'_>) -> SectionLayout {
    let old = contents.old_bytes();
    let mut layout = SectionLayout { code: NewCode::default(), starts: Vec::new() };
    let code_size: usize = contents.functions.iter().map(|(_, image)| image.bytes.len()).sum();
    layout.code.bytes.reserve(code_size + KERNEL_ALIGNMENT * contents.functions.len());
    let mut previous_end = 0;
    let mut is_gap_held = false;
    for piece in contents.pieces() {
        let gap = &old[previous_end..piece.old.start];
        let kept =
            if is_gap_held || piece.holds_its_gaps { gap.len() } else { needed_of(gap, &piece) };
        let shift = (layout.code.bytes.len() + kept).saturating_sub(piece.old.start);
        let start = piece.old.start + shift.next_multiple_of(piece.alignment);
        fill_gap(&mut layout.code.bytes, gap, start, piece.holds_its_gaps);
        layout.add(&piece);
        previous_end = piece.old.end;
        is_gap_held = piece.holds_its_gaps;
    }
    layout
}

impl SectionLayout {
    fn add(&mut self, piece: &Piece<'_>) {
        let code = &mut self.code;
        let old = piece.old.start;
        let new = code.bytes.len();
        code.bytes.extend_from_slice(piece.bytes);
        match piece.image {
            Some(image) => {
                self.starts.push(new);
                code.moves.append(piece.old.clone(), new, &image.moves);
                code.fields.extend(image.fields.iter().map(|field| MovedField {
                    old: old + field.old,
                    new: new + field.new,
                    old_base: old.wrapping_add(field.old_base),
                    new_base: new.wrapping_add(field.new_base),
                }));
            }
            None => code.moves.push(old, new),
        }
        code.moves.push(piece.old.end, code.bytes.len());
    }
}

/// How many bytes of a gap the alignment of what follows it does not explain.
fn needed_of(gap: &[u8], next: &Piece<'_>) -> usize {
    let (words, _) = gap.as_chunks();
    let end_marks = words.iter().filter(|&&word| u32::from_le_bytes(word) == S_CODE_END).count();
    let guard = if next.image.is_some() { WORD * end_marks / CACHE_LINE * CACHE_LINE } else { 0 };
    guard.max(gap.len() / next.alignment * next.alignment)
}

/// Adds the old gap, cut or stretched to end at `end`.
fn fill_gap(bytes: &mut Vec<u8>, gap: &[u8], end: usize, keeps_its_end: bool) {
    let size = end - bytes.len();
    let filler = match gap.last_chunk() {
        Some(&last) if PADDING.contains(&u32::from_le_bytes(last)) => last,
        _ => S_NOP_0.to_le_bytes(),
    };
    let stretch = filler.into_iter().cycle().take(size.saturating_sub(gap.len()));
    if keeps_its_end {
        bytes.extend(stretch);
        bytes.extend_from_slice(gap);
    } else {
        bytes.extend_from_slice(&gap[..size.min(gap.len())]);
        bytes.extend(stretch);
    }
}

impl<'a> Contents<'a> {
    fn old_bytes(&self) -> &'a [u8] {
        &self.buffer[self.section.bytes.clone()]
    }

    /// They are in order, and the last is the section's end.
    fn pieces(&self) -> Vec<Piece<'a>> {
        let size = self.section.bytes.len();
        let mut pieces = Vec::new();
        let mut covered = 0;
        let mut previous_end = 0;
        for (index, (function, image)) in self.functions.iter().enumerate() {
            let old = self.offsets_of(image);
            if let Some(data) = self.data_in(covered..old.start) {
                previous_end = old.start;
                pieces.push(data);
            }
            // A function whose symbol has no size takes in the padding up to the next.
            let next =
                self.functions.get(index + 1).map_or(size, |(_, next)| self.offsets_of(next).start);
            let padding = if old.end == next { image.padding } else { 0 };
            let has_no_symbol = function.name().as_bytes().is_empty();
            let is_packed = old.start == previous_end && function.is_helper() && !has_no_symbol;
            pieces.push(Piece {
                old: old.start..old.end - padding,
                bytes: &image.bytes[..image.bytes.len() - padding],
                image: Some(image),
                alignment: image.alignment.max(if is_packed {
                    WORD
                } else {
                    self.alignment_at(old.start)
                }),
                holds_its_gaps: has_no_symbol,
            });
            covered = old.end;
            previous_end = old.end - padding;
        }
        if let Some(data) = self.data_in(covered..size) {
            previous_end = size;
            pieces.push(data);
        }
        pieces.push(self.end(size - previous_end));
        pieces
    }

    fn offsets_of(&self, image: &Image) -> Range<usize> {
        image.old.start - self.section.bytes.start..image.old.end - self.section.bytes.start
    }

    /// The most alignment that something at this offset may have been given.
    fn alignment_at(&self, offset: usize) -> usize {
        let address = self.section.address.wrapping_add(offset as u64);
        WORD.max(1 << address.trailing_zeros().min(KERNEL_ALIGNMENT.ilog2()))
    }

    /// The rest of a gap between functions, from its first symbol on.
    fn data_in(&self, gap: Range<usize>) -> Option<Piece<'a>> {
        let base = self.section.bytes.start;
        let data = &self.section.data;
        let variable = data.get(data.partition_point(|data| data.start < gap.start));
        let label = self.labels.get(self.labels.partition_point(|&label| label < base + gap.start));
        let starts =
            variable.map(|data| data.start).into_iter().chain(label.map(|label| label - base));
        let start = starts.min().filter(|start| gap.contains(start))?;
        Some(Piece {
            old: start..gap.end,
            bytes: &self.old_bytes()[start..gap.end],
            image: None,
            alignment: self.section.alignment.min(KERNEL_ALIGNMENT),
            holds_its_gaps: false,
        })
    }

    /// LLVM pads the last function to a cache line, and then by a fixed number of lines more.
    fn end(&self, padding: usize) -> Piece<'a> {
        let size = self.section.bytes.len();
        let line =
            if self.gpu.family() >= Some(Family::Gfx11) { CACHE_LINE_OF_GFX11 } else { CACHE_LINE };
        let alignment = if padding >= line && self.alignment_at(size) >= line { line } else { 1 };
        Piece { old: size..size, bytes: &[], image: None, alignment, holds_its_gaps: false }
    }
}
