//! The lines of a listing that need no decoding, which are nearly all.
//!
//! Such a line is put together from its row's template, and from the texts that its operands had in earlier lines. Any
//! other is left to the [`Printer`](super::Printer), which decodes it, and so teaches the templates what is new in it.

use super::columns::{Block, push_label};
use super::gcn::{DISTANCE_BITS, Templates, near_target};
use super::labels::{Labels, Marks};
use super::page::{Line, Page};
use crate::position::Address;

/// Some instructions in a row, whose addresses are in one block.
pub(super) struct Run<'a> {
    /// It starts with the first of them, and goes on to the end of the function.
    pub code: &'a [u8],
    /// They start within so many bytes.
    pub length: usize,
    pub address: Address,
    pub templates: &'a Templates,
}

impl Run<'_> {
    /// Adds their texts, until the page is full or one must be decoded. Gives how many bytes of code that is.
    #[inline(never)]
    pub fn print_texts(self, page: &mut Page) -> usize {
        self.print_each(
            page,
            #[inline(always)]
            |line, _, bytes| {
                let first = u64::from_le_bytes(*bytes);
                let template = self.templates.find(first)?;
                template.print(first, line)?;
                Some(template.words)
            },
        )
    }

    /// The same, with their addresses, words and labels.
    #[inline(never)]
    pub fn print_in_full(self, page: &mut Page, block: &Block, labels: &Labels) -> usize {
        let all_marks = labels.marks_from(self.address);
        self.print_each(
            page,
            #[inline(always)]
            |line, offset, bytes| {
                let first = u64::from_le_bytes(*bytes);
                let address = self.address.plus(offset);
                let marks = Marks::of(all_marks, offset)?;
                if marks != Marks::NONE {
                    return self.print_marked(line, block, address, bytes, marks);
                }
                let template = self.templates.find(first)?;
                block.push_columns(line, address, bytes, template.words);
                template.print(first, line)?;
                Some(template.words)
            },
        )
    }

    #[inline(always)]
    fn print_marked(
        &self,
        line: &mut Line<'_>,
        block: &Block,
        address: Address,
        bytes: &[u8; 8],
        marks: Marks,
    ) -> Option<usize> {
        if marks.has(Marks::FAR_BRANCH) {
            return None;
        }
        if marks.has(Marks::TARGET) {
            push_definition(line, address);
        }
        let first = u64::from_le_bytes(*bytes);
        let template = self.templates.find(first)?;
        block.push_columns(line, address, bytes, template.words);
        if marks.has(Marks::BRANCH) {
            // It is printed with a distance of 0, which the label then takes the place of.
            template.print(first & !u64::from(DISTANCE_BITS), line)?;
            line.pop();
            push_label(line, near_target(address, first as u32));
        } else {
            template.print(first, line)?;
        }
        Some(template.words)
    }

    /// `print` is given an instruction's offset and its first bytes, and gives its length in words.
    #[inline(always)]
    fn print_each(
        &self,
        page: &mut Page,
        print: impl Fn(&mut Line<'_>, usize, &[u8; 8]) -> Option<usize>,
    ) -> usize {
        let mut offset = 0;
        page.write_lines(
            #[inline(always)]
            |line| {
                if offset >= self.length {
                    return None;
                }
                let words = print(line, offset, self.code.get(offset..)?.first_chunk()?)?;
                line.push(*b"\n");
                offset += 4 * words;
                Some(())
            },
        );
        offset
    }
}

/// Adds the line of the label at `address`.
#[inline(always)]
pub(super) fn push_definition(line: &mut Line<'_>, address: Address) {
    push_label(line, address);
    line.push(*b":\n");
}
