//! The vectors in tests/gcn, which are LLVM's bytes and text. Only here can every row be counted.

use std::collections::HashSet;

use super::index::Index;
use super::tables::{GPUS, OPCODES};
use super::{Machine, Word};
use crate::target::{Gpu, WaveSize};

#[test]
fn every_row_has_a_vector_and_agrees_with_it() {
    let (mut covered, mut failures) = (HashSet::new(), Vec::new());
    for generation in 6..=12 {
        let vectors = std::fs::read_to_string(format!(
            "{}/tests/gcn/gfx{generation}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        for line in vectors.lines().filter(|line| !line.starts_with('#')) {
            let [gpu, wave, hex, direction, text] = line.splitn(5, ' ').collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            let machine =
                Machine::of(gpu.parse().unwrap(), WaveSize::of(wave[..2].parse().unwrap()))
                    .unwrap();
            let bytes: Vec<u8> = (0..hex.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
                .collect();
            let is_true16 = wave.ends_with('t');
            let word = Word::decode_with(
                Index::of(machine),
                machine,
                &[&bytes[..], &[0xff; 20]].concat(),
                Some(is_true16),
            );
            if (word.text(), word.size()) != (text.into(), bytes.len()) {
                failures.push(format!(
                    "{line}\n  prints as {} in {} bytes",
                    word.text(),
                    word.size()
                ));
                continue;
            }
            let first = u64::from(word.words[0]) | u64::from(word.words[1]) << 32;
            covered.insert(std::ptr::from_ref(
                Index::of(machine)
                    .find_among(
                        first,
                        || word.words,
                        |entry| entry.row.form().is_true16 == is_true16,
                    )
                    .unwrap()
                    .0
                    .row,
            ));
            match Word::parse(text, machine) {
                Ok(parsed) if parsed.words() == word.words() => {}
                // For this one opcode, LLVM takes the long form of a pair and checks no bank.
                _ if text.contains("v_dual_dot2acc_f32_bf16") && bytes[3] == 0xcf => {}
                other if direction == "=" => failures
                    .push(format!("{line}\n  parses as {:x?}", other.map(|word| word.words))),
                _ => {}
            }
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    let uncovered: Vec<_> = OPCODES
        .iter()
        .filter(|opcode| opcode.1.iter().any(|row| !covered.contains(&std::ptr::from_ref(row))))
        .map(|opcode| opcode.0)
        .collect();
    assert!(uncovered.is_empty(), "no vector for {uncovered:?}");
}

#[test]
fn the_tables_and_the_targets_have_the_same_gpus() {
    assert!(GPUS.iter().all(|name| name.parse::<Gpu>().is_ok()));
    assert!(
        Gpu::all()
            .all(|gpu| gpu.family().unwrap().is_terascale() || Machine::of(gpu, None).is_some())
    );
    assert!(OPCODES.is_sorted_by_key(|opcode| opcode.0));
}
