//! The text of `disasm`.
//!
//! A library has millions of instructions, so GCN lines are built as bytes, without `fmt`. The
//! lines of a kernel are collected first, because a branch can lead backwards to a line that then
//! needs a label. The labels are put in as the lines are written out.

use std::hint::select_unpredictable;
use std::io::{self, Write};
use std::ops::Range;

use amdpatch::{Instruction, Instructions, Kernel, Object, Printer, Role};
use anyhow::Result;

use crate::output::console::{Stdout, Styles};
use crate::output::effects::push_comment;
use crate::output::far_branches::is_far;
use crate::output::hex::{ADDRESS_DIGITS, hex_digits, push_hex};
use crate::output::labels::{
    Branch, FarBranch, Label, LabelKind, LineStarts, label_branches, label_far_branches,
};
use crate::output::names::OwnedText;

/// Prints kernels one after another, and reuses its buffers between them.
#[derive(Debug)]
pub struct Listing {
    /// The lines of one kernel, with no labels yet.
    text: Vec<u8>,
    printer: Printer,
    styles: Styles,
    unknown: usize,
    shows_effects: bool,
}

impl Listing {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            printer: Printer::new(),
            styles: Styles::for_stdout(),
            unknown: 0,
            shows_effects: false,
        }
    }

    /// Gives each GCN instruction a comment with its effects.
    pub fn show_effects(&mut self) {
        self.shows_effects = true;
    }

    /// How many instructions were printed as data.
    pub fn unknown(&self) -> usize {
        self.unknown
    }

    /// Prints only the instructions, as llvm-objdump does.
    pub fn print_plain(&mut self, out: &mut Stdout, kernel: Kernel<'_>) -> Result<()> {
        // What llvm-objdump misreads would have the wrong effects.
        let instructions = if self.shows_effects {
            kernel.instructions()?
        } else {
            kernel.instructions_like_objdump()?
        };
        self.text.clear();
        self.printer.for_each(
            instructions,
            #[inline(always)]
            |instruction, text| {
                self.unknown += usize::from(is_directive(text));
                self.text.extend_from_slice(text.as_bytes());
                if self.shows_effects {
                    push_comment(&mut self.text, instruction);
                }
                self.text.push(b'\n');
            },
        );
        Ok(out.write_all(&self.text)?)
    }

    /// Prints a heading, and then each instruction with its address.
    pub fn print(
        &mut self,
        out: &mut Stdout,
        object_index: usize,
        object: &Object<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let instructions = kernel.instructions()?;
        self.print_heading(out, object_index, object, kernel)?;
        if is_terascale(&instructions) {
            self.print_terascale(out, instructions)?;
        } else {
            self.print_gcn(out, kernel, instructions)?;
        }
        Ok(writeln!(out)?)
    }

    fn print_heading(
        &self,
        out: &mut Stdout,
        object_index: usize,
        object: &Object<'_>,
        kernel: Kernel<'_>,
    ) -> io::Result<()> {
        let Styles { name, faint, plain, .. } = self.styles;
        write!(out, "{faint}; object {object_index}, ")?;
        if let Some(target) = object.target() {
            write!(out, "{target}")?;
        }
        if let Some(demangled) = OwnedText::demangled(kernel.name()) {
            write!(out, ": {}", demangled.text())?;
        }
        writeln!(out, "{plain}\n{name}{}:{plain}", kernel.name())
    }

    fn print_gcn(
        &mut self,
        out: &mut Stdout,
        kernel: Kernel<'_>,
        instructions: Instructions<'_>,
    ) -> Result<()> {
        let has_colour = self.styles.has_colour();
        let mut line_starts = LineStarts::new(kernel);
        let mut branches = Vec::new();
        let mut far_branches = Vec::new();
        self.text.clear();
        self.printer.for_each(
            instructions,
            #[inline(always)]
            |instruction, text| {
                line_starts.set(instruction.address(), self.text.len());
                self.unknown += usize::from(is_directive(text));
                if has_colour {
                    push_coloured(&mut self.text, instruction, text, self.styles);
                } else {
                    push_encoding(&mut self.text, instruction);
                    self.text.extend_from_slice(text.as_bytes());
                }
                if let Some(target) = instruction.branch_target() {
                    branches.push(Branch { line_end: self.text.len(), target });
                } else if is_far(instruction) {
                    far_branches
                        .push(FarBranch { line_end: self.text.len(), instruction: *instruction });
                }
                if self.shows_effects {
                    push_comment(&mut self.text, instruction);
                }
                self.text.push(b'\n');
            },
        );

        let mut labels = label_branches(&branches, &line_starts);
        labels.extend(label_far_branches(kernel, &far_branches, &line_starts)?);
        labels.sort_unstable_by_key(|label| label.position);
        labels.dedup();
        Ok(self.write_with_labels(out, &labels)?)
    }

    /// Writes the collected lines. `labels` must be in the order of their positions.
    fn write_with_labels(&self, out: &mut Stdout, labels: &[Label]) -> io::Result<()> {
        let mut written_to = 0;
        let mut name = Vec::new();
        for label in labels {
            name.clear();
            name.extend_from_slice(b".L");
            push_hex(&mut name, label.target.get(), 1);

            let before = &self.text[written_to..label.position];
            match label.kind {
                LabelKind::Definition => {
                    out.write_all(before)?;
                    out.write_all(self.styles.name.as_bytes())?;
                    out.write_all(&name)?;
                    out.write_all(b":")?;
                    out.write_all(self.styles.plain.as_bytes())?;
                    out.write_all(b"\n")?;
                }
                LabelKind::Operand => {
                    out.write_all(without_last_operand(before))?;
                    out.write_all(&name)?;
                }
                LabelKind::Comment => {
                    out.write_all(before)?;
                    out.write_all(b"  ; ")?;
                    out.write_all(&name)?;
                }
                LabelKind::AddressComment => {
                    out.write_all(before)?;
                    write!(out, "  ; {:#x}", label.target)?;
                }
            }
            written_to = label.position;
        }
        out.write_all(&self.text[written_to..])
    }

    /// Follows AMD's listings, in which control flow instructions have one series of numbers, and
    /// ALU groups and fetches share another.
    fn print_terascale(
        &mut self,
        out: &mut Stdout,
        instructions: Instructions<'_>,
    ) -> io::Result<()> {
        let Styles { faint, plain, .. } = self.styles;
        let mut control_number = 0;
        let mut group_number = 0;
        let mut starts_group = true;
        for instruction in instructions {
            if !instruction.is_valid() {
                self.unknown += 1;
            }
            write!(out, "{faint}{:06x}{plain}  ", instruction.address())?;
            match instruction.role() {
                Role::Control => {
                    writeln!(out, "{control_number:02} {instruction}")?;
                    control_number += 1;
                }
                Role::Alu { slot, ends_group, .. } => {
                    let number =
                        if starts_group { group_number.to_string() } else { String::new() };
                    let text = instruction.to_string();
                    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                    writeln!(out, "{number:>7}  {slot}: {mnemonic:<15} {operands}")?;
                    if ends_group {
                        group_number += 1;
                    }
                    starts_group = ends_group;
                }
                _ => {
                    writeln!(out, "{group_number:>7}  {instruction}")?;
                    group_number += 1;
                }
            }
        }
        Ok(())
    }
}

/// A TeraScale kernel opens with control flow, a role that no GCN instruction has.
fn is_terascale(instructions: &Instructions<'_>) -> bool {
    instructions.clone().next().is_some_and(|first| matches!(first.role(), Role::Control))
}

/// Whether a word was printed as data, such as `.long 0xffffffff`. The printer remembers its texts,
/// so this is far quicker than decoding the instruction again.
#[inline(always)]
fn is_directive(text: &str) -> bool {
    text.starts_with('.')
}

fn without_last_operand(text: &[u8]) -> &[u8] {
    match memchr::memrchr(b' ', text) {
        Some(space) => &text[..=space],
        None => text,
    }
}

fn push_coloured(line: &mut Vec<u8>, instruction: &Instruction, text: &str, styles: Styles) {
    let mnemonic_end = text.find(' ').unwrap_or(text.len());
    let (mnemonic, operands) = text.split_at(mnemonic_end);
    line.extend_from_slice(styles.faint.as_bytes());
    push_encoding(line, instruction);
    for piece in [styles.mnemonic, mnemonic, styles.plain, operands] {
        line.extend_from_slice(piece.as_bytes());
    }
}

/// Adds the address and the words. Most instructions have one word or two, so there is always room
/// for two.
#[inline(always)]
fn push_encoding(line: &mut Vec<u8>, instruction: &Instruction) {
    const COLUMNS: [u8; 21] = *b"  11111111 22222222  ";
    const FIRST_WORD: Range<usize> = 2..10;
    const SECOND_WORD: Range<usize> = 11..19;
    const NO_DIGITS: u64 = u64::from_ne_bytes([b' '; 8]);

    push_hex(line, instruction.address().get(), ADDRESS_DIGITS);
    let mut words = instruction.words();
    let has_second = words.len() > 1;
    let first = hex_digits(words.next().unwrap_or(0));
    let second = hex_digits(words.next().unwrap_or(0));
    // Lengths follow no pattern, so a branch here would often be mispredicted.
    let second = select_unpredictable(has_second, second, NO_DIGITS);

    let mut columns = COLUMNS;
    columns[FIRST_WORD].copy_from_slice(&first.to_be_bytes());
    columns[SECOND_WORD].copy_from_slice(&second.to_be_bytes());
    line.extend_from_slice(&columns);
    for word in words {
        // One space parts the words, and two follow the last.
        line.pop();
        line.extend_from_slice(&hex_digits(word).to_be_bytes());
        line.extend_from_slice(b"  ");
    }
}
