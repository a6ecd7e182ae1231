//! Real kernels before and after their translation, on the same made-up arguments and memory.
//!
//! Memory starts at address 0, so that any small number is a pointer too. A launch has one wave unless the
//! kernel requires more, so that no race decides what it stores.

use std::collections::HashMap;

use amdpatch::emulate::{Launch, Mapping, RunError};
use amdpatch::{Kernel, KernelVerdict, Program, ReadOptions};
use goblin::elf::Elf;
use rmpv::Value;

use crate::random::Random;

const MEMORY_BYTES: usize = 2 << 20;
const POINTER_SPACING: u64 = 64 << 10;
const MOST_INSTRUCTIONS: u64 = 1 << 20;
/// Most made-up launches fault or store nothing, so each kernel gets several.
const ATTEMPTS: u64 = 6;

#[derive(Debug, Default)]
pub struct Tally {
    /// The kernels that stored something, and the same after their translation.
    pub same: usize,
    /// Those that stored other bits, and have a caveat on their rounding.
    pub rounded: usize,
    pub failures: Vec<String>,
}

/// What the metadata says of each kernel, by its symbol's name.
fn descriptions(object: &[u8]) -> HashMap<String, Value> {
    const NT_AMDGPU_METADATA: u32 = 32;
    let elf = Elf::parse(object).unwrap();
    let mut all = HashMap::new();
    for mut note in elf.iter_note_headers(object).into_iter().flatten().flatten() {
        if note.n_type != NT_AMDGPU_METADATA {
            continue;
        }
        let metadata = rmpv::decode::read_value(&mut note.desc).unwrap();
        for kernel in metadata["amdhsa.kernels"].as_array().into_iter().flatten() {
            let name = kernel[".symbol"].as_str().unwrap().trim_end_matches(".kd");
            all.insert(name.to_owned(), kernel.clone());
        }
    }
    all
}

fn arguments(description: &Value, random: &mut Random) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut pointers = (1..24).cycle().map(|index| index * POINTER_SPACING);
    for argument in description[".args"].as_array().into_iter().flatten() {
        let kind = argument[".value_kind"].as_str().unwrap();
        if kind.starts_with("hidden_") {
            continue;
        }
        let [offset, size] =
            [".offset", ".size"].map(|key| argument[key].as_u64().unwrap() as usize);
        let mut value = Vec::new();
        while value.len() < size {
            let number = random.pick(&[1, 1, 2, 4, 8, 16, 32, 32, 64, 64, 128, 256]);
            let word: u64 = match random.below(4) {
                _ if kind == "global_buffer" => pointers.next().unwrap(),
                0 if size > 8 => pointers.next().unwrap(),
                1 if size != 8 => number << 32 | number,
                _ => number,
            };
            value.extend(word.to_le_bytes());
        }
        bytes.resize(bytes.len().max(offset + size), 0);
        bytes[offset..][..size].copy_from_slice(&value[..size]);
    }
    bytes
}

/// Floats of every width near 1, small integers that can be indexes, and random bits.
pub fn memories() -> [Vec<u8>; 3] {
    let mut random = Random::new(0);
    [(0x83ff_83ff, 0x3c00_3c00), (0x7, 0), (u32::MAX, 0)].map(|(mask, fixed)| {
        let words = (0..MEMORY_BYTES / 4).map(|_| random.bits() as u32 & mask | fixed);
        words.flat_map(u32::to_le_bytes).collect()
    })
}

fn group_of(description: &Value) -> [u32; 3] {
    let number = |value: &Value| value.as_u64().unwrap() as u32;
    match description[".reqd_workgroup_size"].as_array().map(Vec::as_slice) {
        Some([x, y, z]) => [x, y, z].map(number),
        _ => [
            number(&description[".wavefront_size"])
                .min(number(&description[".max_flat_workgroup_size"])),
            1,
            1,
        ],
    }
}

fn stored(
    kernel: Kernel<'_>,
    group: [u32; 3],
    arguments: &[u8],
    memory: &[u8],
) -> Result<Vec<u8>, RunError> {
    let free_lds = (64 << 10) - kernel.resources().unwrap().lds_bytes.unwrap_or(0).min(64 << 10);
    let mut after = memory.to_vec();
    Launch::new(kernel, group, group)
        .lds(free_lds / 2)
        .replay(arguments, &mut [Mapping::new(0, &mut after)])?;
    Ok(after)
}

impl Tally {
    /// Tries each kernel whose code has changed, until `wanted` have stored something.
    pub fn compare(
        &mut self,
        files: [&[u8]; 2],
        verdicts: &[KernelVerdict],
        memories: &[Vec<u8>],
        wanted: usize,
    ) {
        let [old, new] = [1, 64].map(|factor| {
            let mut options = ReadOptions::default();
            options.limits.instructions = factor * MOST_INSTRUCTIONS;
            options.limits.group_instructions = factor * MOST_INSTRUCTIONS;
            options
        });
        let old = Program::parse_with(files[0], &old).unwrap().objects().next().unwrap().unwrap();
        let new = Program::parse_with(files[1], &new).unwrap().objects().next().unwrap().unwrap();
        let descriptions = descriptions(files[0]);
        let verdicts: HashMap<_, _> =
            verdicts.iter().map(|verdict| (verdict.name().as_bytes(), verdict)).collect();
        let mut pairs: Vec<_> = old.kernels().unwrap().zip(new.kernels().unwrap()).collect();
        pairs.retain(|(old, _)| verdicts.contains_key(old.name().as_bytes()));
        // Those with the most lowerings say the most.
        pairs.sort_by_key(|(old, _)| {
            std::cmp::Reverse(verdicts[old.name().as_bytes()].cost.lowered)
        });

        let goal = self.same + wanted;
        for (old, new) in pairs.into_iter().take(4 * wanted) {
            let Some(description) = descriptions.get(&*old.name().to_string_lossy()) else {
                continue;
            };
            let caveats = &verdicts[old.name().as_bytes()].caveats;
            let may_round = caveats.iter().any(|caveat| caveat.contains("round differently"));
            self.compare_kernel([old, new], description, memories, may_round);
            if self.same == goal {
                break;
            }
        }
    }

    fn compare_kernel(
        &mut self,
        [old, new]: [Kernel<'_>; 2],
        description: &Value,
        memories: &[Vec<u8>],
        may_round: bool,
    ) {
        let group = group_of(description);
        for (attempt, memory) in (0..ATTEMPTS).zip(memories.iter().cycle()) {
            let arguments = arguments(description, &mut Random::new(attempt));
            let Ok(expected) = stored(old, group, &arguments, memory) else { continue };
            if expected == *memory {
                continue;
            }
            match stored(new, group, &arguments, memory) {
                Ok(found) if found == expected => self.same += 1,
                Ok(_) if may_round => self.rounded += 1,
                Ok(_) => self
                    .failures
                    .push(format!("{}, attempt {attempt}: it stores other bits", old.name())),
                Err(error) => {
                    self.failures.push(format!("{}, attempt {attempt}: {error}", old.name()))
                }
            }
            return;
        }
    }
}
