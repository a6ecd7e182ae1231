//! Printing many instructions.

use super::columns::{Block, push_further_word, push_label};
use super::gcn::{DISTANCE_BITS, Machine, Templates};
use super::instruction::{Decoded, Instruction};
use super::instructions::Instructions;
use super::labels::{Labels, Marks};
use super::listing::{Run, push_definition};
use super::page::Page;
use crate::position::Address;

/// Gives the text of instructions, several times faster than displaying each. It remembers the text of each
/// operand that it has met, in about a megabyte for each GPU.
///
/// ```
/// use amdpatch::{Instructions, Printer};
///
/// let instructions = Instructions::new(&[0, 0, 0x81, 0xbf], "gfx906".parse()?, None)?;
/// let mut listing = String::new();
/// Printer::new().for_each(instructions, |_, text| listing.push_str(text));
/// assert_eq!(listing, "s_endpgm");
/// # Ok::<(), amdpatch::Error>(())
/// ```
pub struct Printer {
    /// By the machine's index. Each is made on first use.
    templates: Vec<Option<Box<Templates>>>,
    page: Page,
    /// That of the last address that was printed.
    block: Block,
    /// The text of an instruction that no template prints.
    plain: String,
}

impl Printer {
    /// One that remembers nothing yet.
    pub fn new() -> Self {
        let templates = (0..Machine::COUNT).map(|_| None).collect();
        Self { templates, page: Page::new(), block: Block::of(Address(0)), plain: String::new() }
    }

    /// Calls `visit` with each instruction, and what it displays as.
    pub fn for_each(
        &mut self,
        instructions: impl IntoIterator<Item = Instruction>,
        mut visit: impl FnMut(&Instruction, &str),
    ) {
        for instruction in instructions {
            self.print_text(&instruction);
            // Every piece of it was a `str`.
            visit(&instruction, str::from_utf8(self.page.text()).unwrap_or_default());
            self.page.truncate(0);
        }
    }

    /// Takes the instructions that start less than `end` bytes into their function, and appends a line for each.
    /// Returns how many of them were printed as data, such as `.long 0xffffffff`.
    ///
    /// Without `labels`, a line has only the instruction's text. With those of the function, it is as `amdpatch disasm`
    /// prints GCN code: it has the address and the words too, and a branch names its target's label.
    ///
    /// This is the quickest way to a listing, since most lines are made without decoding.
    ///
    /// ```
    /// use amdpatch::{Instructions, Printer};
    ///
    /// let code = [0, 0, 0x80, 0xbf, 0, 0, 0x81, 0xbf];
    /// let mut instructions = Instructions::new(&code, "gfx906".parse()?, None)?;
    /// let mut listing = Vec::new();
    /// Printer::new().append_lines(&mut instructions, 4, None, &mut listing);
    /// assert_eq!(listing, b"s_nop 0\n");
    /// assert_eq!(instructions.count(), 1);
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn append_lines(
        &mut self,
        instructions: &mut Instructions<'_>,
        end: usize,
        labels: Option<&Labels>,
        out: &mut Vec<u8>,
    ) -> usize {
        let mut data_lines = 0;
        loop {
            self.print_undecoded(instructions, end, labels);
            if self.page.is_full() {
                self.move_page_to(out);
                continue;
            }
            let Some(instruction) = instructions.next_before(end) else { break };
            let is_instruction = match labels {
                Some(labels) => self.print_in_full(instruction, labels),
                None => self.print_text(&instruction),
            };
            self.page.push("\n");
            data_lines += usize::from(!is_instruction);
        }
        self.move_page_to(out);
        data_lines
    }

    fn move_page_to(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.page.text());
        self.page.truncate(0);
    }

    /// Adds the next lines, for as long as they need no decoding.
    fn print_undecoded(
        &mut self,
        instructions: &mut Instructions<'_>,
        end: usize,
        labels: Option<&Labels>,
    ) {
        let start = instructions.start();
        let Some(walk) = instructions.as_gcn() else { return };
        let (Some(offset), Some(code)) = (walk.next_offset(), walk.undecoded()) else { return };
        let address = start.plus(offset);
        let length = end.saturating_sub(offset).min(self.block.go_to(address));
        let run = Run {
            code,
            length,
            address,
            templates: templates_of(&mut self.templates, walk.machine()),
        };
        walk.advance(match labels {
            Some(labels) => run.print_in_full(&mut self.page, &self.block, labels),
            None => run.print_texts(&mut self.page),
        });
    }

    /// Adds the text of any instruction with all that goes around it, and returns false if that text is data.
    fn print_in_full(&mut self, instruction: Instruction, labels: &Labels) -> bool {
        let address = instruction.address();
        let marks = labels.marks_at(address);
        self.block.go_to(address);
        self.page.write_line(|line| {
            if marks.has(Marks::TARGET) {
                push_definition(line, address);
            }
            let words = instruction.words();
            let first_bytes = instruction.bytes().first_chunk().copied().unwrap_or_default();
            self.block.push_columns(line, address, &first_bytes, words.len());
            words.skip(2).for_each(|word| push_further_word(line, word));
        });
        if marks.has(Marks::BRANCH)
            && let Some(target) = instruction.branch_target()
        {
            return self.print_branch(instruction, target);
        }
        let is_instruction = self.print_text(&instruction);
        if marks.has(Marks::FAR_BRANCH)
            && let Some(target) = labels.far_target(address)
        {
            let prefix = if labels.has(target) { ".L" } else { "0x" };
            self.page.push(&format!("  ; {prefix}{target:x}"));
        }
        is_instruction
    }

    /// Adds the text of a branch, with its target's label for its last operand.
    fn print_branch(&mut self, mut branch: Instruction, target: Address) -> bool {
        // Later lines then find the text for a distance of 0, which is the only one that they ask for.
        if let Decoded::Gcn(inst) = &mut branch.decoded {
            inst.words[0] &= !DISTANCE_BITS;
        }
        let is_instruction = self.print_text(&branch);
        let last_space = self.page.text().iter().rposition(|&byte| byte == b' ');
        self.page.truncate(last_space.map_or(0, |space| space + 1));
        self.page.write_line(|line| push_label(line, target));
        is_instruction
    }

    /// Adds the text of any instruction, and returns false if that is data.
    fn print_text(&mut self, instruction: &Instruction) -> bool {
        if let Some(inst) = instruction.as_gcn() {
            let start = self.page.text().len();
            if templates_of(&mut self.templates, inst.machine).print(inst, &mut self.page).is_some()
            {
                return true;
            }
            self.page.truncate(start);
        }
        self.plain.clear();
        instruction.print_into(&mut self.plain);
        self.page.push(&self.plain);
        !self.plain.starts_with('.')
    }
}

#[inline]
fn templates_of(all: &mut [Option<Box<Templates>>], machine: Machine) -> &mut Templates {
    all[machine.index()].get_or_insert_with(|| Box::new(Templates::new(machine)))
}

impl Default for Printer {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Printer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Printer").finish_non_exhaustive()
    }
}
