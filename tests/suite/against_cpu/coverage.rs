//! Runs every kernel on every target, and counts the operations that the checks reach.

use std::collections::BTreeSet;

use amdpatch::emulate::can_run;
use amdpatch::{Instruction, Instructions, Op, WaveSize};
use amdpatch_testkit::plain::without_modifiers;

use super::a_random_source_for_each_target;
use super::expected::from_hex;
use super::sources::{Oracle, SOURCES};
use super::trial::Outcome;

/// The operations of gfx803 to gfx1201 that the emulator runs. tests/gcn has a vector for each.
fn modelled() -> BTreeSet<Op> {
    let mut ops = BTreeSet::new();
    for generation in 8..=12 {
        let path = format!("{}/tests/gcn/gfx{generation}.txt", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let fields: Vec<&str> = line.splitn(5, ' ').collect();
            let [gpu, wave, hex, _, text] = fields[..] else { continue };
            if line.starts_with('#') || gpu.starts_with("gfx125") {
                continue;
            }
            let wave = if wave.starts_with("32") { WaveSize::Wave32 } else { WaveSize::Wave64 };
            let bytes = from_hex(hex);
            let decoded = Instructions::new(&bytes, gpu.parse().unwrap(), Some(wave)).unwrap();
            let plain = without_modifiers(text)
                .and_then(|text| Instruction::parse(&text, gpu.parse().unwrap(), Some(wave)).ok());
            for instruction in decoded.chain(plain) {
                if !can_run(&instruction) {
                    continue;
                }
                match instruction.pair_ops() {
                    Some(pair) => ops.extend(pair),
                    None => ops.extend(instruction.op()),
                }
            }
        }
    }
    ops
}

fn write_names<'a>(file: &str, ops: impl IntoIterator<Item = &'a Op>) {
    let names: String = ops.into_iter().map(|op| format!("{op:?}\n")).collect();
    std::fs::write(format!("{}/{file}", env!("CARGO_TARGET_TMPDIR")), names).unwrap();
}

fn print_share(label: &str, reached: &BTreeSet<Op>, modelled: &BTreeSet<Op>) {
    let count = reached.intersection(modelled).count();
    let percent = 100.0 * count as f64 / modelled.len() as f64;
    println!("{label}: {count} of {} modelled operations, {percent:.1}%", modelled.len());
}

#[test]
#[ignore = "needs LLVM 22, and takes minutes"]
fn large_every_kernel_on_every_target() {
    let mut all = Outcome::default();
    let mut by_compiler = BTreeSet::new();
    for source in SOURCES {
        let outcome = source.check(&source.all_builds(), 2);
        if source.oracle == Oracle::Compiler {
            by_compiler.extend(&outcome.ops);
        }
        all.add(outcome);
    }
    let programs = a_random_source_for_each_target();
    by_compiler.extend(&programs.ops);
    all.add(programs);

    let modelled = modelled();
    print_share("with the compiler's answers", &by_compiler, &modelled);
    print_share("with our own references too", &all.ops, &modelled);
    write_names("ops-against-compiler.txt", &by_compiler);
    write_names("ops-reached.txt", &all.ops);
    write_names("ops-not-reached.txt", modelled.difference(&all.ops));
    all.assert_passed();
    assert!(all.unused.is_empty(), "no GPU has {:?}", all.unused);
}
