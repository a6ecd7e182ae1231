//! The text of `disasm`.

use std::fmt::Write as _;
use std::io::Write as _;

use amdpatch::{Address, Instruction, Instructions, Kernel, Object, Role};
use anyhow::Result;

use crate::console::{Stdout, Styles};
use crate::names::OwnedText;

/// Text is gathered, and written in pieces of about this size.
const PIECE: usize = 1 << 17;
/// Most instructions have one or two words, so the text starts after that much room.
const WORD_COLUMNS: usize = 2;

#[derive(Debug)]
pub struct Listing {
    text: String,
    styles: Styles,
    unknown: usize,
}

impl Listing {
    pub fn new() -> Self {
        Self { text: String::with_capacity(2 * PIECE), styles: Styles::for_stdout(), unknown: 0 }
    }

    /// How many instructions were printed as data.
    pub fn unknown(&self) -> usize {
        self.unknown
    }

    pub fn flush(&mut self, out: &mut Stdout) -> Result<()> {
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }

    #[inline]
    fn end_line(&mut self, out: &mut Stdout) -> Result<()> {
        self.text.push('\n');
        if self.text.len() < PIECE { Ok(()) } else { self.flush(out) }
    }

    #[inline]
    fn push_instruction(&mut self, instruction: &Instruction) {
        self.unknown += usize::from(!instruction.print_into(&mut self.text));
    }

    pub fn print_plain(&mut self, out: &mut Stdout, kernel: Kernel<'_>) -> Result<()> {
        for instruction in kernel.instructions_like_objdump()? {
            self.push_instruction(&instruction);
            self.end_line(out)?;
        }
        Ok(())
    }

    pub fn print(
        &mut self,
        out: &mut Stdout,
        index: usize,
        object: &Object<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let (instructions, Styles { name, faint, plain, .. }) =
            (kernel.instructions()?, self.styles);
        let target = object.target().map(|target| target.to_string()).unwrap_or_default();
        write!(self.text, "{faint}; object {index}, {target}")?;
        OwnedText::demangled(kernel.name())
            .iter()
            .try_for_each(|demangled| write!(self.text, ": {}", demangled.text()))?;
        writeln!(self.text, "{plain}\n{name}{}:{plain}", kernel.name())?;
        match instructions.clone().next().map(|first| first.role()) {
            Some(Role::Control) => self.print_terascale(out, instructions)?,
            _ => self.print_gcn(out, kernel, instructions)?,
        }
        self.end_line(out)
    }

    fn print_gcn(
        &mut self,
        out: &mut Stdout,
        kernel: Kernel<'_>,
        instructions: Instructions<'_>,
    ) -> Result<()> {
        let Styles { name, faint, mnemonic, plain } = self.styles;
        let labels = labels(kernel, instructions.clone());
        let word_at =
            |address: Address| address.get().wrapping_sub(kernel.address().get()) as usize / 4;
        for instruction in instructions {
            if labels[word_at(instruction.address())] {
                self.text.push_str(name);
                self.push_label(instruction.address());
                self.text.extend([":", plain, "\n"]);
            }
            self.text.push_str(faint);
            push_hex(&mut self.text, instruction.address().get(), 6);
            self.text.push(' ');
            for word in instruction.words() {
                self.text.push(' ');
                self.text.push_str(hex_digits(&mut [0; 8], word));
            }
            self.text.push_str(
                &"                    "
                    [..2 + 9 * WORD_COLUMNS.saturating_sub(instruction.size().div_ceil(4))],
            );
            self.text.push_str(mnemonic);
            let start = self.text.len();
            self.push_instruction(&instruction);
            if !plain.is_empty() {
                self.text.insert_str(
                    self.text[start..].find(' ').map_or(self.text.len(), |length| start + length),
                    plain,
                );
            }
            if let Some(target) = instruction
                .branch_target()
                .filter(|&target| labels.get(word_at(target)) == Some(&true))
            {
                self.text.truncate(self.text.rfind(' ').map_or(start, |space| space + 1));
                self.push_label(target);
            }
            self.end_line(out)?;
        }
        Ok(())
    }

    fn push_label(&mut self, address: Address) {
        self.text.push_str(".L");
        push_hex(&mut self.text, address.get(), 1);
    }

    /// As AMD's listings have it: control flow is numbered by word, and groups and fetches in turn.
    fn print_terascale(&mut self, out: &mut Stdout, instructions: Instructions<'_>) -> Result<()> {
        let (mut control, mut group, mut starts_group) = (0, 0, true);
        for instruction in instructions {
            self.unknown += usize::from(!instruction.is_valid());
            write!(
                self.text,
                "{}{:06x}{}  ",
                self.styles.faint,
                instruction.address(),
                self.styles.plain
            )?;
            match instruction.role() {
                Role::Control => {
                    write!(self.text, "{control:02} {instruction}")?;
                    control += 1;
                }
                Role::Alu { slot, ends_group, .. } => {
                    let number = if starts_group { group.to_string() } else { String::new() };
                    let text = instruction.to_string();
                    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                    write!(self.text, "{number:>7}  {slot}: {mnemonic:<15} {operands}")?;
                    group += usize::from(ends_group);
                    starts_group = ends_group;
                }
                _ => {
                    write!(self.text, "{group:>7}  {instruction}")?;
                    group += 1;
                }
            }
            self.end_line(out)?;
        }
        Ok(())
    }
}

/// For each word of the kernel, whether an instruction starts there that a branch goes to.
fn labels(kernel: Kernel<'_>, instructions: Instructions<'_>) -> Vec<bool> {
    let word_at =
        |address: Address| address.get().wrapping_sub(kernel.address().get()) as usize / 4;
    let mut starts = vec![false; kernel.code().len().div_ceil(4)];
    let mut targets = starts.clone();
    for instruction in instructions {
        starts[word_at(instruction.address())] = true;
        if let Some(target) =
            instruction.branch_target().and_then(|target| targets.get_mut(word_at(target)))
        {
            *target = true;
        }
    }
    starts.iter().zip(targets).map(|(is_start, is_target)| is_start & is_target).collect()
}

#[inline]
fn hex_digits(digits: &mut [u8; 8], word: u32) -> &str {
    *digits =
        std::array::from_fn(|index| b"0123456789abcdef"[(word >> (28 - 4 * index) & 15) as usize]);
    str::from_utf8(digits).unwrap_or_default()
}

#[inline]
fn push_hex(text: &mut String, value: u64, least_digits: usize) {
    match u32::try_from(value) {
        Ok(word) => text.push_str(
            &hex_digits(&mut [0; 8], word)
                [(word.leading_zeros() as usize / 4).min(8 - least_digits)..],
        ),
        Err(_) => text.push_str(&format!("{value:x}")),
    }
}
