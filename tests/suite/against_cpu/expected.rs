//! What the CPU program of include/cpu.h wrote, and how a GPU's output differs from it.

use std::collections::BTreeMap;
use std::path::Path;

use super::input::Number;

/// An argument after the four that every kernel has.
pub enum Extra {
    Value(Vec<u8>),
    Lds(u32),
}

/// How to launch a kernel, and what it must put.
pub struct Expected {
    pub name: String,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub dynamic_lds: u32,
    pub extras: Vec<Extra>,
    /// The length of each work-item's row of the output, in units of 8 bytes.
    pub row_length: u32,
    records: Vec<Record>,
}

/// `Placed` in include/cpu.h.
struct Record {
    item: u32,
    offset: u32,
    bits: u64,
    line: u16,
    is_repeat: bool,
    ulps: u16,
    number: Number,
}

impl Record {
    const SIZE: usize = 24;

    fn parse(bytes: &[u8]) -> Self {
        Self {
            item: read(bytes, 0, 32) as u32,
            offset: read(bytes, 4, 32) as u32,
            bits: read(bytes, 8, 64),
            line: read(bytes, 16, 16) as u16,
            is_repeat: bytes[18] != 0,
            ulps: read(bytes, 20, 16) as u16,
            number: Number { width: bytes[22].into(), mantissa_width: bytes[23].into() },
        }
    }

    /// All NaNs are equal, since C leaves their sign and payload open.
    fn accepts(&self, expected: u64, actual: u64) -> bool {
        if expected == actual || !self.number.is_float() {
            return expected == actual;
        }
        let is_nan = |bits| bits & !self.number.sign() > self.number.infinity();
        if is_nan(expected) || is_nan(actual) {
            return is_nan(expected) && is_nan(actual);
        }
        expected.abs_diff(actual) <= self.ulps.into()
    }
}

fn read(bytes: &[u8], at: usize, width: u32) -> u64 {
    let size = width as usize / 8;
    let mut word = [0; 8];
    word[..size].copy_from_slice(&bytes[at..at + size]);
    u64::from_le_bytes(word)
}

pub fn from_hex(hex: &str) -> Vec<u8> {
    let starts = (0..hex.len()).step_by(2);
    starts.map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

impl Expected {
    /// `line` has the name, the grid, the group, the size of dynamic LDS and further arguments.
    pub fn read(folder: &Path, line: &str) -> Self {
        let words: Vec<&str> = line.split(' ').collect();
        let number = |index: usize| words[index].parse().unwrap();
        let mut extras = Vec::new();
        for word in &words[8..] {
            extras.push(match word.split_once(':').unwrap() {
                ("lds", size) => Extra::Lds(size.parse().unwrap()),
                (_, hex) => Extra::Value(from_hex(hex)),
            });
        }
        let path = folder.join(format!("{}.expected", words[0]));
        let bytes = std::fs::read(path).unwrap();
        let records: Vec<Record> = bytes.chunks(Record::SIZE).map(Record::parse).collect();
        let last = records.iter().map(|record| record.offset).max().expect("nothing was put");
        Self {
            name: words[0].into(),
            grid: [number(1), number(2), number(3)],
            group: [number(4), number(5), number(6)],
            dynamic_lds: number(7),
            extras,
            row_length: last / 8 + 1,
            records,
        }
    }

    pub fn count(&self) -> usize {
        self.records.len()
    }

    pub fn output_size(&self) -> usize {
        self.grid.iter().product::<u32>() as usize * self.row_length as usize * 8
    }

    /// A sentence for each line of the source that put a wrong result.
    pub fn differences(&self, output: &[u8]) -> Vec<String> {
        let mut by_line: BTreeMap<u16, Vec<String>> = BTreeMap::new();
        let mut unexplained = output.to_vec();
        for record in &self.records {
            let at = (record.item * self.row_length * 8 + record.offset) as usize;
            let width = record.number.width;
            let actual = read(output, at, width);
            unexplained[at..at + width as usize / 8].fill(0);
            let mut expected = record.bits;
            if record.is_repeat {
                expected = read(output, at - 8, width);
                unexplained[at - 8..at].fill(0);
            }
            if !record.accepts(expected, actual) {
                let Record { item, offset, .. } = record;
                let text = format!("item {item}+{offset} has {actual:#x}, not {expected:#x}");
                by_line.entry(record.line).or_default().push(text);
            }
        }
        let mut sentences = Vec::new();
        for (line, wrong) in by_line {
            let first = wrong[..wrong.len().min(3)].join("; ");
            sentences.push(format!("line {line}, {} wrong: {first}", wrong.len()));
        }
        if let Some(at) = unexplained.iter().position(|&byte| byte != 0) {
            sentences.push(format!("byte {at} of the output was written, but not by the CPU"));
        }
        sentences
    }
}
