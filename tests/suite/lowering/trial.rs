//! Runs cases before and after their translation, and compares.

use amdpatch::emulate::{Argument, FaultKind, Launch, RunError};
use amdpatch::{Kernel, Program, WaveSize};

use super::harness::{
    DENORMALS, EXEC_WORD, FLUSHED, Harness, MEMORY_BYTES, MODE_BITS, MODE_WORD, Mode, ROW_BYTES,
    UNUSUAL,
};
use super::values::{self, Place, Values};
use super::{patterns, translated};
use crate::random::Random;
use crate::support::*;

#[derive(Clone, Copy)]
pub struct Trial {
    pub harness: Harness,
    pub to: &'static str,
    pub values: Values,
    /// The cases take turns with these.
    pub modes: &'static [Mode],
    pub cases_per_pattern: usize,
    pub waves: u32,
    /// Otherwise the first wave has all its lanes on, the second none, and the others some.
    pub has_all_lanes: bool,
}

/// The registers and memory of all waves.
#[derive(Clone, PartialEq)]
struct State {
    registers: Vec<u8>,
    memory: Vec<u8>,
}

impl Trial {
    pub fn of(from: &str, to: &'static str) -> Self {
        Self {
            harness: Harness::new(from),
            to,
            values: values::any,
            modes: &[DENORMALS, FLUSHED, Mode::Random, UNUSUAL],
            cases_per_pattern: 24,
            waves: 12,
            has_all_lanes: false,
        }
    }

    pub fn in_wave64(self) -> Self {
        Self { harness: Harness { wave: WaveSize::Wave64, ..self.harness }, ..self }
    }

    /// A few cases of each pattern also run with every vector register in use, so that they spill.
    #[track_caller]
    pub fn check(self, patterns: &[&str]) {
        self.check_as_it_is(patterns);
        let harness = Harness { vectors: 256, ..self.harness };
        Self { harness, cases_per_pattern: 2, waves: 4, ..self }.check_as_it_is(patterns);
    }

    #[track_caller]
    pub fn check_as_it_is(self, patterns: &[&str]) {
        let Harness { gpu, vectors, .. } = self.harness;
        // `SEED=7` chooses other cases and values.
        let seed = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
        let mut random = Random::new(seed << 16 | u64::from(vectors));
        let texts = patterns::cases(patterns, self.cases_per_pattern, self.harness, &mut random);
        let cases: Vec<_> = texts.into_iter().zip(self.modes.iter().copied().cycle()).collect();
        let old = self.harness.object(&cases);
        let new = translated(&old, self.to).unwrap_or_else(|problem| panic!("{problem}"));
        assert_llvm_reads(
            &new,
            self.to,
            &format!("--mattr=+wavefrontsize{}", self.harness.lanes()),
        );
        let failures = self.compare(&cases, &old, &new, &self.state(&mut random));
        assert!(failures.is_empty(), "{gpu} to {}:\n{}", self.to, failures.join("\n"));
    }

    fn compare(
        self,
        cases: &[(String, Mode)],
        old: &[u8],
        new: &[u8],
        before: &State,
    ) -> Vec<String> {
        let [old, new] =
            [old, new].map(|file| Program::parse(file).unwrap().objects().next().unwrap().unwrap());
        let mut failures = Vec::new();
        let mut not_modelled = 0;
        for ((old, new), (text, mode)) in
            old.kernels().unwrap().zip(new.kernels().unwrap()).zip(cases)
        {
            let problem = match (self.run(old, before), self.run(new, before)) {
                (Err(RunError::Fault(fault)), _) if fault.kind() == FaultKind::NotModelled => {
                    not_modelled += 1;
                    continue;
                }
                (Ok(expected), Ok(found)) if expected == found => continue,
                (Ok(expected), Ok(found)) => self.first_difference(before, &expected, &found),
                (Err(error), _) => format!("as it was, {error}"),
                (_, Err(error)) => error.to_string(),
            };
            failures.push(format!("{} in {mode:?}: {problem}", text.trim_end()));
        }
        assert!(
            4 * not_modelled < cases.len(),
            "{not_modelled} of {} cases are not modelled",
            cases.len()
        );
        failures
    }

    fn state(self, random: &mut Random) -> State {
        let mut words = Vec::new();
        for wave in 0..self.waves {
            for row in 0..self.harness.rows() as u32 {
                let register = row.checked_sub(self.harness.vectors).unwrap_or(row);
                let first = words.len();
                for lane in 0..ROW_BYTES as u32 / 4 {
                    words.push((self.values)(Place { wave, register, lane }, random));
                }
                if row == 0 {
                    self.set_exec_and_mode(wave, &mut words[first..], random);
                }
            }
        }
        let place = Place { wave: 0, register: 0, lane: 0 };
        let memory =
            (0..self.waves as usize * MEMORY_BYTES / 4).map(|_| (self.values)(place, random));
        State {
            memory: memory.flat_map(u32::to_le_bytes).collect(),
            registers: words.into_iter().flat_map(u32::to_le_bytes).collect(),
        }
    }

    fn set_exec_and_mode(self, wave: u32, scalars: &mut [u32], random: &mut Random) {
        let exec = match wave {
            _ if self.has_all_lanes => u64::MAX,
            0 => u64::MAX,
            1 => 0,
            _ => random.bits() | random.bits(),
        };
        scalars[EXEC_WORD] = exec as u32;
        scalars[EXEC_WORD + 1] = (exec >> 32) as u32;
        scalars[MODE_WORD] = random.bits() as u32 & MODE_BITS;
    }

    fn run(self, kernel: Kernel<'_>, before: &State) -> Result<State, RunError> {
        let mut state = before.clone();
        let lanes = self.harness.lanes();
        let launch = Launch::new(kernel, [self.waves * lanes, 1, 1], [lanes, 1, 1]);
        launch.run(&mut [
            Argument::Buffer(&mut state.registers),
            Argument::Buffer(&mut state.memory),
        ])?;
        Ok(state)
    }

    fn first_difference(self, before: &State, expected: &State, found: &State) -> String {
        let word = |bytes: &[u8], index: usize| {
            u32::from_le_bytes(bytes[4 * index..][..4].try_into().unwrap())
        };
        let differs = |one: &[u8], other: &[u8]| {
            (0..one.len() / 4).find(|&at| word(one, at) != word(other, at))
        };
        let Some(index) = differs(&expected.registers, &found.registers) else {
            let index = differs(&expected.memory, &found.memory).unwrap();
            let values = [before, expected, found].map(|state| word(&state.memory, index));
            return format!("word {index} of memory was, should be and is {values:x?}");
        };
        let row_words = ROW_BYTES / 4;
        let row = index / row_words % self.harness.rows();
        let in_first_row = index - row * row_words;
        let sources: Vec<u32> =
            (2..8).map(|row| word(&before.registers, in_first_row + row * row_words)).collect();
        format!(
            "row {row}, lane {} should be {:#x}, and is {:#x}; v2 and on were {sources:x?}",
            index % row_words,
            word(&expected.registers, index),
            word(&found.registers, index)
        )
    }
}

/// llvm-objdump must know every word as an instruction of the new GPU.
pub fn assert_llvm_reads(object: &[u8], gpu: &str, flags: &str) {
    let sandbox = Sandbox::with(&[("new.co", object)]);
    let gpu = gpu.split(':').next().unwrap();
    let listing = sandbox.tool(&format!("llvm-objdump-22 -d --mcpu={gpu} {flags} new.co"));
    let unknown = listing.lines().find(|line| line.contains(".long") || line.contains("nvalid"));
    assert_eq!(unknown, None);
}
