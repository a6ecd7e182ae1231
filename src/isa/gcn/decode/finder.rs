//! Finding the instructions that have one of some opcodes, without decoding the rest.
//!
//! Every word is tested against a few masks, which the compiler does with vector instructions. A word
//! that passes may still be a literal or an instruction's second half. To tell, it is enough to go
//! back to a word that nothing before it could reach over, which is seldom more than one or two away.
//!
//! It assumes that the code starts with an instruction. It finds just what a walk from there would,
//! which a test checks, and never goes back past a word that it has decoded, so its time is linear.

use super::index::Index;
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::{OPCODES, Op};
use crate::isa::gcn::text::opcode_set::OpcodeSet;

/// More filters than this cost more time than the false candidates that they save.
const MOST_FILTERS: usize = 12;
/// Filters that differ only in a first source's nine bits are always merged.
const SOURCE_BITS: u32 = 9;
/// Then those that differ only in this many low bits are, until few enough are left.
const COARSER_MERGES: [u32; 6] = [17, 18, 23, 26, 28, 30];
/// Words that are tested together.
const BLOCK: usize = u32::BITS as usize;

/// Bits that a first word must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Filter {
    value: u32,
    mask: u32,
}

impl Filter {
    /// The narrowest filter that passes what either does.
    fn or(self, other: Self) -> Self {
        let mask = self.mask & other.mask & !(self.value ^ other.value);
        Self { value: self.value & mask, mask }
    }
}

/// Merges each run of sorted filters whose values differ only in their low bits.
fn merge_neighbours(filters: &mut Vec<Filter>, low_bits: u32) {
    filters.dedup_by(|next, kept| {
        let is_near = (next.value ^ kept.value) >> low_bits == 0;
        if is_near {
            *kept = kept.or(*next);
        }
        is_near
    });
}

/// A set of opcodes, made ready for one GPU.
#[derive(Debug)]
pub(crate) struct Finder {
    index: &'static Index,
    filters: Vec<Filter>,
    /// A bit for each opcode.
    wanted: Vec<u64>,
}

impl Finder {
    pub fn new(set: &OpcodeSet, machine: Machine) -> Self {
        let mut filters = Vec::new();
        for row in set.rows().filter(|row| row.is_on(machine)) {
            let mask = row.form().mask as u32;
            filters.push(Filter { value: row.value() as u32 & mask, mask });
        }
        filters.sort_unstable();
        merge_neighbours(&mut filters, SOURCE_BITS);
        for low_bits in COARSER_MERGES {
            if filters.len() > MOST_FILTERS {
                merge_neighbours(&mut filters, low_bits);
            }
        }
        let mut wanted = vec![0; OPCODES.len().div_ceil(64)];
        for opcode in set.indexes() {
            wanted[opcode / 64] |= 1 << (opcode % 64);
        }
        Self { index: Index::of(machine), filters, wanted }
    }

    /// The offset of each instruction that is in the set.
    pub fn find(&self, code: &[u8]) -> Vec<usize> {
        self.find_with(code, |offset, _| offset)
    }

    /// What `describe` makes of the offset and the operation of each.
    pub fn find_with<T>(&self, code: &[u8], describe: impl Fn(usize, Op) -> T) -> Vec<T> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the routine needs nothing but AVX2, which this CPU has.
            #[allow(unsafe_code)]
            return unsafe { self.find_with_avx2(code, describe) };
        }
        self.find_anywhere(code, describe)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn find_with_avx2<T>(&self, code: &[u8], describe: impl Fn(usize, Op) -> T) -> Vec<T> {
        self.find_anywhere(code, describe)
    }

    /// What `find_with` gives, on any CPU.
    #[inline(always)]
    pub(crate) fn find_anywhere<T>(
        &self,
        code: &[u8],
        describe: impl Fn(usize, Op) -> T,
    ) -> Vec<T> {
        let (words, _) = code.as_chunks();
        let mut found = Vec::new();
        // An instruction is known to start at this word.
        let mut next = 0;
        for (block, words) in words.chunks(BLOCK).enumerate() {
            let mut passing = self.passing(words);
            while passing != 0 {
                let candidate = block * BLOCK + passing.trailing_zeros() as usize;
                passing &= passing - 1;
                next = sure_start(self.index, code, next, candidate);
                while next <= candidate {
                    let (entry, length) = self.index.at(&code[4 * next..]);
                    if let Some(entry) = entry
                        && self.wants(entry.opcode.into())
                    {
                        found.push(describe(4 * next, entry.op));
                    }
                    next += length;
                }
            }
        }
        found
    }

    fn wants(&self, opcode: usize) -> bool {
        self.wanted[opcode / 64] >> (opcode % 64) & 1 != 0
    }

    /// A bit for each word that passes a filter.
    #[inline(always)]
    fn passing(&self, words: &[[u8; 4]]) -> u32 {
        let mut padded = [[0; 4]; BLOCK];
        let block: &[_; BLOCK] = match words.as_array() {
            Some(block) => block,
            None => {
                padded[..words.len()].copy_from_slice(words);
                &padded
            }
        };
        // An iterator's `fold` is not inlined here, and so is not built for AVX2.
        let mut passes = [0; BLOCK];
        for filter in &self.filters {
            for (pass, word) in passes.iter_mut().zip(block) {
                *pass |= if u32::from_le_bytes(*word) & filter.mask == filter.value {
                    u32::MAX
                } else {
                    0
                };
            }
        }
        let mut all = 0;
        for (index, pass) in passes.iter().enumerate() {
            all |= pass & 1 << index;
        }
        all & u32::MAX >> (BLOCK - words.len())
    }
}

/// The last word up to `candidate` that no word from `known` on reaches over, if read as an instruction. One must
/// start there, whichever of them really are instructions.
#[inline(always)]
pub(super) fn sure_start(index: &Index, code: &[u8], known: usize, candidate: usize) -> usize {
    let mut start = candidate.max(known);
    for earlier in (known..candidate).rev() {
        let rest = &code[4 * earlier..];
        let distance = start - earlier;
        if distance >= index.longest() {
            break;
        }
        // The bound is quicker than the length, and settles most words.
        if index.longest_at(rest) > distance {
            let (_, length) = index.at(rest);
            if length > distance {
                start = earlier;
            }
        }
    }
    start
}
