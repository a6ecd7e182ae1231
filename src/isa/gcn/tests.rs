//! The vectors in tests/gcn, which are LLVM's bytes and text. Only here can every row be counted,
//! and each fast path be compared with its plain version.

mod listing;
mod values;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::decode::index::Index;
use super::decode::inst::Halves;
use super::decode::words::{load, low_bits};
use super::tables::form::Row;
use super::tables::{GPUS, OPCODES};
use super::vectors::{self, Vector};
use super::{Finder, Inst, Machine, OpcodeSet, Walk};
use crate::isa::RegisterFile;
use crate::target::Gpu;

fn vector_lines() -> Vec<String> {
    (6..=12).flat_map(vectors::lines_of).collect()
}

impl Vector<'_> {
    /// With other bytes after it, which must not be taken for its own.
    fn decode(&self) -> Inst {
        let halves = if self.is_true16 { Halves::Always } else { Halves::Never };
        let code = [&self.bytes[..], &[0xff; 20]].concat();
        Inst::decode_with(Index::of(self.machine), self.machine, &code, halves)
    }

    /// Whether llvm-mc gives its bytes although the GPU does not allow it.
    fn is_assembled_leniently(&self) -> bool {
        // For this one opcode, LLVM takes the long form of a pair and checks no bank.
        if self.text.contains("v_dual_dot2acc_f32_bf16") && self.bytes[3] == 0xcf {
            return true;
        }
        // llvm-mc calls these an error, but gives their bytes all the same.
        self.decode().check_allowed().is_err_and(|why| why.to_string().contains("`scale_offset`"))
    }
}

fn names_an_accumulator(text: &str) -> bool {
    let is_index =
        |rest: &str| rest.starts_with(|first: char| first == '[' || first.is_ascii_digit());
    text.split(' ').any(|word| word != "a16" && word.strip_prefix('a').is_some_and(is_index))
}

#[test]
fn every_row_has_a_vector_and_agrees_with_it() {
    let mut covered = HashSet::new();
    let mut failures = Vec::new();
    for line in vector_lines() {
        let vector = Vector::parse(&line);
        let Vector { machine, is_true16, text, .. } = vector;
        let inst = vector.decode();
        // LLVM prints the accumulator bit of memory instructions even on GPUs that lack it, but will
        // not assemble them.
        let is_impossible = !vector.is_reversible
            && inst.class().is_some_and(|class| !machine.has_accumulators_in(class))
            && names_an_accumulator(text);
        let is_right = if is_impossible { !inst.is_valid() } else { inst.text() == text };
        if !is_right || inst.size() != vector.bytes.len() {
            failures.push(format!("{line}\n  prints as {} in {} bytes", inst.text(), inst.size()));
            continue;
        }
        let (entry, _) = Index::of(machine)
            .find_among(
                low_bits(&inst.words) as u64,
                || inst.words,
                |entry| entry.row.form().is_true16 == is_true16,
            )
            .unwrap();
        covered.insert(std::ptr::from_ref(entry.row));
        match Inst::parse(text, machine) {
            Ok(parsed) if parsed.words() == inst.words() => {}
            _ if !vector.is_reversible || vector.is_assembled_leniently() => {}
            other => {
                failures.push(format!("{line}\n  parses as {:x?}", other.map(|inst| inst.words)))
            }
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    let uncovered: Vec<_> = OPCODES
        .iter()
        .filter(|opcode| opcode.rows.iter().any(|row| !covered.contains(&std::ptr::from_ref(row))))
        .map(|opcode| opcode.mnemonic)
        .collect();
    assert!(uncovered.is_empty(), "no vector for {uncovered:?}");
}

#[test]
fn the_quick_bound_on_writes_agrees_with_the_effects() {
    let mut bounded = 0;
    for line in vector_lines() {
        let inst = Vector::parse(&line).decode();
        if !inst.is_valid() || !inst.writes_only_vectors() {
            continue;
        }
        bounded += 1;
        for used in inst.effects().uses {
            let is_vector =
                matches!(used.register.file, RegisterFile::Vector | RegisterFile::Accumulator);
            assert!(is_vector || !used.access.is_write(), "{line}");
        }
    }
    assert!(bounded > 10_000);
}

#[test]
fn the_tables_and_the_targets_have_the_same_gpus() {
    assert!(GPUS.iter().all(|name| name.parse::<Gpu>().is_ok()));
    assert!(
        Gpu::all()
            .all(|gpu| gpu.family().unwrap().is_terascale() || Machine::of(gpu, None).is_some())
    );
    assert!(OPCODES.is_sorted_by_key(|opcode| opcode.mnemonic));
}

/// The bytes of every vector, with the GPU that it is for.
static VECTORS: LazyLock<Vec<(Machine, Vec<u8>)>> = LazyLock::new(|| {
    let lines = vector_lines();
    lines.iter().map(|line| Vector::parse(line)).map(|one| (one.machine, one.bytes)).collect()
});

/// A GPU, and code for it: vectors of its generation, some with a bit flipped, and cut anywhere.
fn code() -> impl Strategy<Value = (Machine, Vec<u8>)> {
    let pieces = prop::collection::vec((any::<prop::sample::Index>(), 0..400_usize), 1..150);
    (any::<prop::sample::Index>(), pieces, 0..12_usize).prop_map(|(first, pieces, cut)| {
        let machine = first.get(&VECTORS).0;
        let kin: Vec<_> =
            VECTORS.iter().filter(|(other, _)| other.family == machine.family).collect();
        let mut code = Vec::new();
        for (vector, bit) in pieces {
            let mut bytes = vector.get(&kin).1.clone();
            if let Some(byte) = bytes.get_mut(bit / 8) {
                *byte ^= 1 << (bit % 8);
            }
            code.extend(bytes);
        }
        code.truncate(code.len().saturating_sub(cut));
        (machine, code)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_index_finds_what_trying_every_row_does((machine, code) in code()) {
        let rows: Vec<_> = OPCODES.iter().flat_map(|opcode| opcode.rows).filter(|row| row.is_on(machine)).collect();
        for rest in (0..code.len()).step_by(4).take(40).map(|offset| &code[offset..]) {
            let index = Index::of(machine);
            let words = load(rest);
            let bits = low_bits(&words);
            let is_match = |row: &&&Row| (bits ^ row.value()) & row.form().mask == 0 && row.form().dpp8.is_none_or(|bit| matches!(bits >> bit & 3, 1 | 2));
            let best = rows.iter().filter(is_match).min_by_key(|row| (row.form().is_true16, Reverse(row.form().mask.count_ones())));
            let found = index.find(bits as u64, || words);
            prop_assert_eq!(found.map(|(entry, _)| entry.form), best.map(|row| row.form_id));
            prop_assert!(rest.len() < 4 || index.at(rest).1 <= index.longest_at(rest));
        }
    }

    #[test]
    fn the_finder_finds_what_a_walk_does((machine, code) in code(), pick: prop::sample::Index, kept in 2..30_usize) {
        // The mnemonic of any word, whether an instruction starts there or not, or a glob from it.
        let name = Inst::decode(machine, &code[pick.index(code.len() / 4 + 1) * 4..]).mnemonic().unwrap_or("s_nop");
        let set = OpcodeSet::named(&name.get(..kept).map_or(name.into(), |start| format!("{start}*")));
        let walked = Walk::new(&code, machine).filter(|(_, word)| set.contains(word));
        let finder = Finder::new(&set, machine);
        let walked = walked.map(|(offset, _)| offset).collect::<Vec<_>>();
        prop_assert_eq!([&finder.find(&code), &finder.find_anywhere(&code, |offset, _| offset)], [&walked; 2]);
    }

    #[test]
    fn the_same_parts_have_the_same_meaning((machine, code) in code()) {
        for sibling in Machine::all().flat_map(Machine::in_each_wave).filter(|other| (other.family, other.wave) == (machine.family, machine.wave)) {
            for (offset, old) in Walk::new(&code, machine).take(30) {
                let new = Inst::decode(sibling, &code[offset..]);
                prop_assert!(!new.has_the_parts_of(&old) || new.means_the_same_as(&old), "{} on {}: {}", old.text(), sibling.gpu, new.text());
            }
        }
    }
}
