//! Printing many instructions.

use super::instruction::Instruction;

const SLOTS: usize = 1 << 15;
/// When this much text is kept, all of it is forgotten.
const MOST_TEXT: usize = 1 << 22;

/// Gives the text of instructions, several times faster than displaying each. Compiled code repeats
/// itself, so it remembers the last few megabytes.
///
/// ```
/// use amdpatch::{Instructions, Printer};
///
/// let mut printer = Printer::new();
/// for instruction in Instructions::new(&[0, 0, 0x81, 0xbf], "gfx906".parse()?, None)? {
///     assert_eq!(printer.text(&instruction), "s_endpgm");
/// }
/// # Ok::<(), amdpatch::Error>(())
/// ```
pub struct Printer {
    /// An instruction's key, then where its text is: the start above the length.
    slots: Vec<[u64; 3]>,
    texts: String,
}

impl Printer {
    /// One that remembers nothing yet.
    pub fn new() -> Self {
        Self { slots: vec![[0; 3]; SLOTS], texts: String::new() }
    }

    /// What [`Instruction`] displays as.
    #[inline(always)]
    pub fn text(&mut self, instruction: &Instruction) -> &str {
        let key = instruction.as_gcn().and_then(|word| word.key());
        let slot = key.map_or(0, |[low, high]| {
            ((low ^ high.rotate_left(13)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                >> (64 - SLOTS.ilog2())) as usize
        });
        match self.slots[slot] {
            [low, high, place] if key == Some([low, high]) => {
                let start = (place >> 32) as usize;
                &self.texts[start..start + place as u32 as usize]
            }
            _ => self.print(*instruction, slot, key),
        }
    }

    #[inline(never)]
    fn print(&mut self, instruction: Instruction, slot: usize, key: Option<[u64; 2]>) -> &str {
        if self.texts.len() > MOST_TEXT {
            self.texts.clear();
            self.slots.fill([0; 3]);
        }
        let start = self.texts.len();
        instruction.print_into(&mut self.texts);
        if let Some([low, high]) = key {
            self.slots[slot] =
                [low, high, (start as u64) << 32 | (self.texts.len() - start) as u64];
        }
        &self.texts[start..]
    }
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
