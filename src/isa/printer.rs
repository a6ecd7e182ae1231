//! Printing many instructions.
//!
//! A cache maps an instruction's key, which is all that its text depends on, to that text. Each key
//! has one slot, which holds the latest text to claim it, and a hit compares the whole key. So the
//! text is always what the instruction displays as, and memory stays bounded.

use super::gcn::{Inst, slot_of};
use super::instruction::Instruction;

const SLOTS: usize = 1 << 16;
/// How many instructions are looked up at once.
const BATCH: usize = 32;

/// Gives the text of instructions, several times faster than displaying each. Compiled code repeats
/// itself, so it remembers the last few megabytes.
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
    /// For each hash, the index in `known` of the last instruction that had it.
    slots: Box<[u16]>,
    /// In the order that they were met, as are their texts. Code repeats in runs, so both are then
    /// read in runs, which the CPU's caches favour.
    known: Vec<Known>,
    texts: String,
    /// Empty between calls, and kept so that a short one need not allocate.
    batch: Vec<Keyed>,
}

/// An instruction that has been printed, and where its text is.
#[derive(Clone, Copy)]
struct Known {
    key: [u64; 2],
    start: u32,
    end: u32,
}

/// An instruction to print, and where to look for it.
struct Keyed {
    instruction: Instruction,
    /// `None` if it is of a kind that is not remembered.
    key: Option<[u64; 2]>,
    slot: usize,
}

impl Keyed {
    #[inline(always)]
    fn new(instruction: Instruction) -> Self {
        let key = instruction.as_gcn().and_then(Inst::key);
        Self { instruction, key, slot: slot_of(key.unwrap_or_default(), SLOTS) }
    }
}

impl Printer {
    /// One that remembers nothing yet.
    pub fn new() -> Self {
        Self {
            slots: vec![0; SLOTS].into(),
            known: Vec::new(),
            texts: String::new(),
            batch: Vec::with_capacity(BATCH),
        }
    }

    /// Calls `visit` with each instruction, and what it displays as.
    #[inline(always)]
    pub fn for_each(
        &mut self,
        instructions: impl IntoIterator<Item = Instruction>,
        mut visit: impl FnMut(&Instruction, &str),
    ) {
        let mut batch = std::mem::take(&mut self.batch);
        // `Instructions` has a faster `fold` than `next`.
        instructions.into_iter().fold(
            (),
            #[inline(always)]
            |(), instruction| {
                batch.push(Keyed::new(instruction));
                if batch.len() == BATCH {
                    self.visit_batch(&batch, &mut visit);
                    batch.clear();
                }
            },
        );
        self.visit_batch(&batch, &mut visit);
        batch.clear();
        self.batch = batch;
    }

    #[inline(never)]
    fn visit_batch(&mut self, batch: &[Keyed], visit: &mut impl FnMut(&Instruction, &str)) {
        self.prefetch(batch);
        for keyed in batch {
            visit(&keyed.instruction, self.text(keyed));
        }
    }

    /// A look-up waits for memory three times. In a loop of their own, those waits overlap.
    #[inline(always)]
    fn prefetch(&self, batch: &[Keyed]) {
        let mut first_bytes = 0;
        for keyed in batch {
            if let Some(known) = self.known.get(usize::from(self.slots[keyed.slot]))
                && let Some(byte) = self.texts.as_bytes().get(known.start as usize)
            {
                first_bytes |= byte;
            }
        }
        std::hint::black_box(first_bytes);
    }

    #[inline(always)]
    fn text(&mut self, keyed: &Keyed) -> &str {
        let &Keyed { key, slot, .. } = keyed;
        match self.known.get(usize::from(self.slots[slot])) {
            Some(&known) if key == Some(known.key) => {
                &self.texts[known.start as usize..known.end as usize]
            }
            _ => self.print(keyed),
        }
    }

    #[inline(never)]
    fn print(&mut self, &Keyed { instruction, key, slot }: &Keyed) -> &str {
        // A slot that is out of date does no harm, since the key is compared.
        if self.known.len() > u16::MAX.into() {
            self.known.clear();
        }
        let start = self.known.last().map_or(0, |last| last.end);
        self.texts.truncate(start as usize);
        instruction.print_into(&mut self.texts);
        if let Some(key) = key {
            self.slots[slot] = self.known.len() as u16;
            self.known.push(Known { key, start, end: self.texts.len() as u32 });
        }
        &self.texts[start as usize..]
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
