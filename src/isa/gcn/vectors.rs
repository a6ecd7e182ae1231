//! Reading the vectors in tests/gcn, which are LLVM's bytes and text for each row of the tables.

use super::Machine;
use crate::target::WaveSize;

/// The lines that have the vectors of one generation.
pub(crate) fn lines_of(generation: u32) -> Vec<String> {
    let path = format!("{}/tests/gcn/gfx{generation}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
}

pub(crate) struct Vector<'a> {
    pub machine: Machine,
    pub bytes: Vec<u8>,
    /// Whether LLVM read it with halves of registers.
    pub is_true16: bool,
    /// Whether LLVM assembles the text to the same bytes.
    pub is_reversible: bool,
    pub text: &'a str,
}

impl<'a> Vector<'a> {
    pub fn parse(line: &'a str) -> Self {
        let [gpu, wave, hex, direction, text] = line.splitn(5, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let lanes = WaveSize::of(wave[..2].parse().unwrap());
        let starts = (0..hex.len()).step_by(2);
        Self {
            machine: Machine::of(gpu.parse().unwrap(), lanes).unwrap(),
            bytes: starts.map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect(),
            is_true16: wave.ends_with('t'),
            is_reversible: direction == "=",
            text,
        }
    }
}
