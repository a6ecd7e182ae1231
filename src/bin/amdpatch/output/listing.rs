//! The text of `disasm`.

use std::hint::select_unpredictable;
use std::io::Write;

use amdpatch::{Address, Instruction, Instructions, Kernel, Object, Printer, Role};
use anyhow::Result;

use crate::output::console::{Stdout, Styles};
use crate::output::hex::{hex_digits, push_hex};
use crate::output::names::OwnedText;

#[derive(Debug)]
pub struct Listing {
    /// The lines of one kernel, with no labels yet.
    text: Vec<u8>,
    printer: Printer,
    styles: Styles,
    unknown: usize,
}

impl Listing {
    pub fn new() -> Self {
        Self { text: Vec::new(), printer: Printer::new(), styles: Styles::for_stdout(), unknown: 0 }
    }

    /// How many instructions were printed as data.
    pub fn unknown(&self) -> usize {
        self.unknown
    }

    pub fn print_plain(&mut self, out: &mut Stdout, kernel: Kernel<'_>) -> Result<()> {
        self.text.clear();
        self.printer.for_each(
            kernel.instructions_like_objdump()?,
            #[inline(always)]
            |_, text| {
                self.unknown += usize::from(text.starts_with('.'));
                self.text.extend_from_slice(text.as_bytes());
                self.text.push(b'\n');
            },
        );
        Ok(out.write_all(&self.text)?)
    }

    pub fn print(
        &mut self,
        out: &mut Stdout,
        index: usize,
        object: &Object<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let instructions = kernel.instructions()?;
        let Styles { name, faint, plain, .. } = self.styles;
        let target = object.target().map(|target| target.to_string()).unwrap_or_default();
        write!(out, "{faint}; object {index}, {target}")?;
        if let Some(demangled) = OwnedText::demangled(kernel.name()) {
            write!(out, ": {}", demangled.text())?;
        }
        writeln!(out, "{plain}\n{name}{}:{plain}", kernel.name())?;
        match instructions.clone().next().map(|first| first.role()) {
            Some(Role::Control) => self.print_terascale(out, instructions)?,
            _ => self.print_gcn(out, kernel, instructions)?,
        }
        Ok(writeln!(out)?)
    }

    fn print_gcn(
        &mut self,
        out: &mut Stdout,
        kernel: Kernel<'_>,
        instructions: Instructions<'_>,
    ) -> Result<()> {
        let is_styled = !self.styles.plain.is_empty();
        let first = kernel.address().get();
        let word_at = |address: Address| address.get().wrapping_sub(first) as usize / 4;
        // Where each word's line starts, if it starts one, and where each branch's line ends.
        let mut lines = vec![usize::MAX; kernel.code().len().div_ceil(4)];
        let mut branches = Vec::new();
        self.text.clear();
        self.printer.for_each(
            instructions,
            #[inline(always)]
            |instruction, text| {
                lines[word_at(instruction.address())] = self.text.len();
                self.unknown += usize::from(text.starts_with('.'));
                if !is_styled {
                    push_encoding(&mut self.text, instruction);
                    self.text.extend_from_slice(text.as_bytes());
                } else {
                    push_styled(&mut self.text, instruction, text, self.styles);
                }
                if let Some(target) = instruction.branch_target() {
                    branches.push((self.text.len(), target));
                }
                self.text.push(b'\n');
            },
        );
        let mut labels = Vec::new();
        for (end, target) in branches {
            if let Some(&line) = lines.get(word_at(target)).filter(|&&line| line != usize::MAX) {
                labels.extend([(line, target), (end, target)]);
            }
        }
        labels.sort_unstable();
        labels.dedup();
        self.write_labelled(out, &labels)
    }

    /// A label at the start of a line defines it, and one at the end stands for the last operand.
    fn write_labelled(&self, out: &mut Stdout, labels: &[(usize, Address)]) -> Result<()> {
        let Styles { name, plain, .. } = self.styles;
        let mut done = 0;
        let mut label = Vec::new();
        for &(place, target) in labels {
            let before = &self.text[done..place];
            let is_operand = self.text[place] == b'\n';
            let mut kept = before;
            if is_operand && let Some(space) = memchr::memrchr(b' ', before) {
                kept = &before[..=space];
            }
            out.write_all(kept)?;
            label.clear();
            label.extend_from_slice(b".L");
            push_hex(&mut label, target.get(), 1);
            if is_operand {
                out.write_all(&label)?;
            } else {
                for piece in [name.as_bytes(), &label, b":", plain.as_bytes(), b"\n"] {
                    out.write_all(piece)?;
                }
            }
            done = place;
        }
        Ok(out.write_all(&self.text[done..])?)
    }

    /// As AMD's listings have it: control flow is numbered by word, and groups and fetches in turn.
    fn print_terascale(&mut self, out: &mut Stdout, instructions: Instructions<'_>) -> Result<()> {
        let mut control = 0;
        let mut group = 0;
        let mut starts_group = true;
        for instruction in instructions {
            self.unknown += usize::from(!instruction.is_valid());
            write!(
                out,
                "{}{:06x}{}  ",
                self.styles.faint,
                instruction.address(),
                self.styles.plain
            )?;
            match instruction.role() {
                Role::Control => {
                    write!(out, "{control:02} {instruction}")?;
                    control += 1;
                }
                Role::Alu { slot, ends_group, .. } => {
                    let number = if starts_group { group.to_string() } else { String::new() };
                    let text = instruction.to_string();
                    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                    write!(out, "{number:>7}  {slot}: {mnemonic:<15} {operands}")?;
                    group += usize::from(ends_group);
                    starts_group = ends_group;
                }
                _ => {
                    write!(out, "{group:>7}  {instruction}")?;
                    group += 1;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

fn push_styled(line: &mut Vec<u8>, instruction: &Instruction, text: &str, styles: Styles) {
    let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
    line.extend_from_slice(styles.faint.as_bytes());
    push_encoding(line, instruction);
    line.extend_from_slice([styles.mnemonic, mnemonic, styles.plain, operands].concat().as_bytes());
}

/// The address and the words. Most instructions have one or two, so there is always room for two.
#[inline(always)]
fn push_encoding(line: &mut Vec<u8>, instruction: &Instruction) {
    push_hex(line, instruction.address().get(), 6);
    let mut words = instruction.words();
    let has_second = words.len() > 1;
    let [first, second] = [(); 2].map(|()| hex_digits(words.next().unwrap_or(0)));
    let second = select_unpredictable(has_second, second, u64::from_ne_bytes([b' '; 8]));
    let mut columns = [b' '; 21];
    columns[2..10].copy_from_slice(&first.to_be_bytes());
    columns[11..19].copy_from_slice(&second.to_be_bytes());
    line.extend_from_slice(&columns);
    for word in words {
        line.pop();
        line.extend_from_slice(&hex_digits(word).to_be_bytes());
        line.extend_from_slice(b"  ");
    }
}
