//! The matches in one kernel with the instructions around them, kept after its bundle is dropped.

use std::fmt::Write as _;

use amdpatch::{Address, FileOffset, Instruction, Matches, Target};
use serde::Serialize;

use crate::output::console::Styles;
use crate::output::names::OwnedText;

/// How many instructions a match has, and how many are shown on each side of it.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub before: usize,
    pub length: usize,
    pub after: usize,
}

impl Window {
    /// The index at which the context of a match at `match_start` begins.
    fn start(self, match_start: usize) -> usize {
        match_start.saturating_sub(self.before)
    }

    /// The index that follows the context of a match at `match_start`.
    fn end(self, match_start: usize) -> usize {
        (match_start + self.length).saturating_add(self.after)
    }
}

#[derive(Debug)]
pub struct Excerpt {
    target: String,
    kernel: OwnedText,
    kernel_address: Address,
    kernel_offset: Option<FileOffset>,
    window: Window,
    /// The instructions that are in the window of some match.
    instructions: Vec<Instruction>,
    /// The index in `instructions` at which each match starts.
    starts: Vec<usize>,
    /// The index of each instruction that follows some that are left out.
    gaps: Vec<usize>,
}

#[derive(Serialize)]
pub struct MatchJson {
    target: String,
    kernel: String,
    address: u64,
    offset: Option<u64>,
    text: String,
    before: Vec<String>,
    after: Vec<String>,
    object: usize,
}

impl Excerpt {
    pub fn new(
        target: Option<Target>,
        matches: &Matches<'_>,
        window: Window,
    ) -> amdpatch::Result<Self> {
        let kernel = matches.kernel;
        let mut excerpt = Self {
            target: target.map(|target| target.to_string()).unwrap_or_default(),
            kernel: OwnedText::new(kernel.name()),
            kernel_address: kernel.address(),
            kernel_offset: kernel.offset(),
            window,
            instructions: Vec::new(),
            starts: Vec::with_capacity(matches.addresses.len()),
            gaps: Vec::new(),
        };
        let all: Vec<Instruction> = kernel.instructions()?.collect();
        let mut addresses = matches.addresses.iter().copied().peekable();
        // The windows of near matches overlap, and no instruction is kept twice.
        let mut kept_to = 0;
        for (start, instruction) in all.iter().enumerate() {
            let is_match = addresses.next_if_eq(&instruction.address()).is_some();
            if !is_match {
                continue;
            }
            let from = window.start(start).max(kept_to);
            let to = window.end(start).min(all.len());
            if from > kept_to && !excerpt.instructions.is_empty() {
                excerpt.gaps.push(excerpt.instructions.len());
            }
            excerpt.instructions.extend_from_slice(&all[from..to]);
            let kept_from_match_on = to - start;
            excerpt.starts.push(excerpt.instructions.len() - kept_from_match_on);
            kept_to = to;
        }
        excerpt.instructions.shrink_to_fit();
        Ok(excerpt)
    }

    /// The lines that follow the object's index.
    pub fn to_text(&self, styles: Styles) -> String {
        let Styles { name, faint, plain, .. } = styles;
        let kernel = self.kernel.text();
        let mut text = format!("({}): {name}{kernel}{plain}\n", self.target);
        let has_context = self.window.before > 0 || self.window.after > 0;
        let mut starts = self.starts.iter().copied().peekable();
        let mut gaps = self.gaps.iter().copied().peekable();
        let mut match_end = 0;
        for (index, instruction) in self.instructions.iter().enumerate() {
            let follows_gap = gaps.next_if_eq(&index).is_some();
            if follows_gap && has_context {
                text.push_str("  --\n");
            }
            let starts_match = starts.next_if_eq(&index).is_some();
            if starts_match {
                match_end = index + self.window.length;
            }
            let _ = write!(text, "  {faint}{:06x}", instruction.address());
            // As in grep, a colon marks a match and a dash its context. Context stays faint.
            if index < match_end {
                text.extend([plain, ": "]);
            } else {
                text.push_str("- ");
            }
            instruction.print_into(&mut text);
            text.extend([plain, "\n"]);
        }
        text
    }

    pub fn into_json(self, object: usize) -> impl Iterator<Item = MatchJson> {
        (0..self.starts.len()).map(move |index| self.match_json(self.starts[index], object))
    }

    fn match_json(&self, start: usize, object: usize) -> MatchJson {
        let window_start = self.window.start(start);
        let end = start + self.window.length;
        let window_end = self.window.end(start).min(self.instructions.len());
        let address = self.instructions[start].address().get();
        let distance = address.wrapping_sub(self.kernel_address.get());
        MatchJson {
            target: self.target.clone(),
            kernel: self.kernel.text().to_string_lossy().into_owned(),
            address,
            offset: self.kernel_offset.map(|offset| offset.get() + distance),
            text: texts(&self.instructions[start..end]).join("; "),
            before: texts(&self.instructions[window_start..start]),
            after: texts(&self.instructions[end..window_end]),
            object,
        }
    }
}

fn texts(instructions: &[Instruction]) -> Vec<String> {
    instructions.iter().map(ToString::to_string).collect()
}
