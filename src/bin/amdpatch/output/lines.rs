//! The lines of a listing.
//!
//! The library prints the usual ones, many at a time. Only a line with colour or with effects is put together here.

use std::io::{self, Write};
use std::ops::Range;

use amdpatch::{Instruction, Instructions, Labels, Op, Printer};

use crate::output::console::Styles;
use crate::output::effects::push_comment;
use crate::output::hex::{ADDRESS_DIGITS, push_hex};
use crate::output::in_order::Draft;

/// The most bytes of code that are printed before the text gets a chance to be written.
const STRETCH_BYTES: usize = 4 << 10;

/// How lines look.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// Whether they have only the instructions, as llvm-objdump prints them.
    pub is_plain: bool,
    pub styles: Styles,
    /// Whether each GCN instruction gets a comment with its effects.
    pub shows_effects: bool,
}

/// Prints lines on one thread.
#[derive(Debug)]
pub struct Lines {
    look: Look,
    printer: Printer,
    /// How many instructions it has printed as data.
    pub unknown: usize,
}

impl Lines {
    pub fn new(look: Look) -> Self {
        Self { look, printer: Printer::new(), unknown: 0 }
    }

    /// Prints the next instructions, which start at these offsets of their kernel. A plain listing has no labels.
    pub fn print(
        &mut self,
        draft: &mut Draft<'_>,
        mut instructions: Instructions<'_>,
        offsets: Range<usize>,
        labels: Option<&Labels>,
    ) -> io::Result<()> {
        for start in offsets.clone().step_by(STRETCH_BYTES) {
            let end = offsets.end.min(start + STRETCH_BYTES);
            if self.look.shows_effects || self.look.styles.has_colour() {
                while let Some(instruction) = instructions.next_before(end) {
                    self.print_decorated(&mut draft.text, instruction, labels)?;
                }
            } else {
                self.unknown +=
                    self.printer.append_lines(&mut instructions, end, labels, &mut draft.text);
            }
            draft.settle()?;
        }
        Ok(())
    }

    fn print_decorated(
        &mut self,
        text: &mut Vec<u8>,
        instruction: Instruction,
        labels: Option<&Labels>,
    ) -> io::Result<()> {
        let Styles { name, faint, mnemonic: coloured, plain } = self.look.styles;
        if let Some(labels) = labels {
            if labels.has(instruction.address()) {
                writeln!(text, "{name}.L{:x}:{plain}", instruction.address())?;
            }
            text.extend_from_slice(faint.as_bytes());
            push_encoding(text, &instruction);
        }
        self.printer.for_each([instruction], |_, assembly| {
            self.unknown += usize::from(assembly.starts_with('.'));
            let (mnemonic, operands) =
                assembly.split_at(assembly.find(' ').unwrap_or(assembly.len()));
            for piece in [coloured, mnemonic, plain, operands] {
                text.extend_from_slice(piece.as_bytes());
            }
        });
        if let Some(labels) = labels {
            push_target(text, &instruction, labels)?;
        }
        if self.look.shows_effects {
            push_comment(text, &instruction);
        }
        writeln!(text)
    }
}

/// Adds the address and the words. Most instructions have one word or two, so there is always room for two.
fn push_encoding(text: &mut Vec<u8>, instruction: &Instruction) {
    push_hex(text, instruction.address().get(), ADDRESS_DIGITS);
    text.push(b' ');
    for word in instruction.words() {
        text.push(b' ');
        push_hex(text, word.into(), 8);
    }
    if instruction.words().len() == 1 {
        text.extend_from_slice(b"         ");
    }
    text.extend_from_slice(b"  ");
}

/// Says where the instruction that `text` ends with goes, if it is a branch. A call to another function is none.
fn push_target(text: &mut Vec<u8>, instruction: &Instruction, labels: &Labels) -> io::Result<()> {
    if let Some(target) = instruction.branch_target()
        && labels.has(target)
        && let Some(last_space) = text.iter().rposition(|&byte| byte == b' ')
    {
        text.truncate(last_space);
        return write!(text, " .L{target:x}");
    }
    match labels.far_target(instruction.address()) {
        Some(target) if labels.has(target) => write!(text, "  ; .L{target:x}"),
        Some(target) if instruction.op() != Some(Op::SSwappcB64) => write!(text, "  ; {target:#x}"),
        _ => Ok(()),
    }
}
