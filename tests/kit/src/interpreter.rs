//! Runs one work-item of a TeraScale SHA-256 kernel. It panics at anything else.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub is_cayman: bool,
    /// Constant buffers 0 and 1, as 32-bit words: four to an entry.
    pub constants: [Vec<u32>; 2],
    /// Global memory, by the index of the 32-bit word.
    pub memory: BTreeMap<u32, u32>,
    registers: BTreeMap<u32, [u32; 4]>,
    /// What each slot computed in the group before, if it ran.
    previous: [Option<u32>; 5],
    is_off: bool,
    stack: Vec<bool>,
}

fn field(word: u64, low: u32, width: u32) -> u32 {
    (word >> low) as u32 & (u32::MAX >> (32 - width))
}

impl Machine {
    pub fn new(is_cayman: bool) -> Self {
        Self { is_cayman, ..Self::default() }
    }

    pub fn run(&mut self, code: &[u8]) {
        let words: Vec<u64> =
            code.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        let mut next = 0;
        loop {
            let word = words[next];
            next += 1;
            if field(word, 61, 1) == 1 {
                match field(word, 58, 4) {
                    8 => {}
                    9 => self.stack.push(self.is_off),
                    other => panic!("ALU clause kind {other}"),
                }
                self.run_alu_clause(
                    word,
                    &words[field(word, 0, 22) as usize..][..=field(word, 50, 7) as usize],
                );
                continue;
            }
            let address = field(word, 0, 24) as usize;
            match field(word, 54, 8) {
                0 => {}
                1 => (0..=field(word, 42, 6) as usize)
                    .for_each(|n| self.fetch(&words[address + 2 * n..])),
                10 if self.is_off => {
                    self.pop(word);
                    next = address;
                }
                10 => {}
                14 => self.pop(word),
                32 if self.is_cayman => return,
                87 => self.store(word),
                other => panic!("control-flow opcode {other}"),
            }
            if !self.is_cayman && field(word, 53, 1) == 1 {
                return;
            }
        }
    }

    fn pop(&mut self, word: u64) {
        for _ in 0..field(word, 32, 3) {
            self.is_off = self.stack.pop().expect("a pop has its push");
        }
    }

    fn register(&mut self, number: u32) -> &mut [u32; 4] {
        self.registers.entry(number).or_default()
    }

    fn fetch(&mut self, words: &[u64]) {
        assert_eq!(field(words[0], 0, 5), 0, "only VFETCH runs");
        let base = self.register(field(words[0], 16, 7))[field(words[0], 24, 2) as usize];
        let first = (base + field(words[1], 0, 16)) / 4;
        for channel in 0..4 {
            if let select @ 0..4 = field(words[0], 41 + 3 * channel, 3) {
                self.register(field(words[0], 32, 7))[channel as usize] =
                    self.memory[&(first + select)];
            }
        }
    }

    fn store(&mut self, word: u64) {
        assert!(matches!(field(word, 4, 6), 2 | 20), "only STORE_RAW and STORE_DWORD run");
        let first = self.register(field(word, 23, 7))[0];
        let values = *self.register(field(word, 15, 7));
        for channel in (0..4).filter(|channel| field(word, 44 + channel, 1) == 1 && !self.is_off) {
            self.memory.insert(first + channel, values[channel as usize]);
        }
    }

    fn run_alu_clause(&mut self, control: u64, mut words: &[u64]) {
        self.previous = [None; 5];
        while !words.is_empty() && !self.is_off {
            let length =
                1 + words.iter().position(|&word| field(word, 31, 1) == 1).expect("a group ends");
            let (group, literals) = words.split_at(length);
            let mut results = [None; 5];
            let mut writes = Vec::new();
            let mut literal_words = 0;
            for &word in group {
                let has_three = field(word, 47, 3) != 0;
                let mut source = |low: u32| {
                    let select = field(word, low, 9);
                    let channel = field(word, low + 10, 2) as usize;
                    assert_eq!(
                        field(word, low + 9, 1) | field(word, low + 12, 1),
                        0,
                        "no REL or NEG"
                    );
                    if select != 253 {
                        return self.read(control, select, channel);
                    }
                    literal_words = literal_words.max(channel / 2 + 1);
                    (literals[channel / 2] >> (32 * (channel % 2))) as u32
                };
                let opcode = if has_three { field(word, 45, 5) } else { field(word, 39, 11) };
                let value = match has_three {
                    true => three_sources(opcode, source(0), source(13), source(32)),
                    false if opcode == 0x19 => source(0),
                    false => two_sources(opcode, source(0), source(13)),
                };
                let channel = field(word, 61, 2) as usize;
                let is_trans =
                    results[channel].is_some() || (!self.is_cayman && !has_three && opcode == 0x8f);
                results[if is_trans { 4 } else { channel }] = Some(value);
                if has_three || field(word, 36, 1) == 1 {
                    writes.push((field(word, 53, 7), channel, value));
                }
                if !has_three && field(word, 34, 1) == 1 {
                    self.is_off = value != 0;
                }
            }
            // The whole group reads before any of it writes.
            for (register, channel, value) in writes {
                self.register(register)[channel] = value;
            }
            self.previous = results;
            words = &literals[literal_words..];
        }
    }

    fn read(&mut self, control: u64, select: u32, channel: usize) -> u32 {
        match select {
            0..128 => self.register(select)[channel],
            128..192 => {
                let window = (select - 128) / 32;
                let bank = field(control, 22 + 4 * window, 4);
                let line = field(control, 34 + 8 * window, 8);
                let entry = (16 * line + select % 32) as usize;
                self.constants[bank as usize].get(4 * entry + channel).copied().unwrap_or(0)
            }
            248 => 0,
            250 => 1,
            251 => u32::MAX,
            254 => self.previous[channel].expect("PV was written"),
            255 => self.previous[4].expect("PS was written"),
            other => panic!("source {other}"),
        }
    }
}

fn two_sources(opcode: u32, a: u32, b: u32) -> u32 {
    match opcode {
        0x16 => a >> (b & 31),
        0x17 => a << (b & 31),
        0x30 => a & b,
        0x31 => a | b,
        0x32 => a ^ b,
        0x34 => a.wrapping_add(b),
        0x3d => 0u32.wrapping_sub((a != b).into()),
        // PRED_SETE_INT gives 0.0 when it holds, and 1.0 when not.
        0x42 => f32::from(u8::from(a != b)).to_bits(),
        0x8f => a.wrapping_mul(b),
        other => panic!("two-source opcode {other:#x}"),
    }
}

fn three_sources(opcode: u32, a: u32, b: u32, c: u32) -> u32 {
    let joined = u64::from(a) << 32 | u64::from(b);
    match opcode {
        4 => (a >> (b & 31)) & ((1 << (c & 31)) - 1),
        6 => (a & b) | (!a & c),
        12 => (joined >> (c & 31)) as u32,
        13 => (joined >> (8 * (c & 3))) as u32,
        other => panic!("three-source opcode {other:#x}"),
    }
}
