//! The emulator against the compiler: one source, compiled by clang for the CPU and for each GPU,
//! must give the same results. docs/testing.md has the method, and include/harness.h says how to
//! write a kernel.

mod build;
mod coverage;
mod expected;
mod generator;
mod input;
mod moved;
mod sources;
mod trial;

use build::Build;
use sources::Source;
use trial::Outcome;

macro_rules! test_each_source {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs LLVM 22"]
        fn $name() {
            let source = Source::named(stringify!($name));
            source.check(&source.few_builds(), 1).assert_passed();
        }
    )*};
}

test_each_source! {
    assembly atomics buffers builtins calls comparisons floats flushing folded integers lanes launch
    memory mfma modes scans small_floats sparse wmma
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_wrong_bit_and_a_stray_store_are_noticed() {
    let source = "#include \"harness.h\"
        KERNEL(same, LANES) { CHECK_ON(f32, a + b); }
        KERNEL(wrong, LANES) { item.put(EITHER(item.index == 700 ? -0.0f : 0.0f, 0.0f)); }
        KERNEL(stray, LANES) { item.put(EITHER(u16(0x101), u8(1))); }";
    let folder = tempfile::tempdir().unwrap();
    let build = Build::new(build::TARGETS[0], "-O2");
    let failures = trial::run(folder.path(), source, &[build], 1).failures;
    let [wrong, stray] = &failures[..] else { panic!("{failures:?}") };
    assert!(wrong.ends_with("line 3, 1 wrong: item 700+0 has 0x80000000, not 0x0"), "{wrong}");
    assert!(stray.ends_with("byte 1 of the output was written, but not by the CPU"), "{stray}");
}

fn check_random_source(seed: u64, builds: &[Build]) -> Outcome {
    trial::check(&format!("seed-{seed}"), &generator::random_source(seed), builds, seed)
}

fn a_random_source_for_each_target() -> Outcome {
    let mut all = Outcome::default();
    for (seed, build) in (0..).zip(Build::each_target_once()) {
        all.add(check_random_source(seed, &[build]));
    }
    all
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_programs() {
    a_random_source_for_each_target().assert_passed();
}

/// The seeds whose programs LLVM 22 miscompiles in a way that include/ does not avoid.
const MISCOMPILED: [u64; 2] = [
    // On gfx1201 with real-true16, the v_bfi_b32 of a copysign reads another value's register.
    108,
    // StructurizeCFG hoists an extractelement out of a switch, and gives one case poison for it.
    166,
];

/// `SEEDS=200..300` chooses other programs.
#[test]
#[ignore = "needs LLVM 22, and takes minutes"]
fn large_random_programs() {
    let seeds = std::env::var("SEEDS").unwrap_or("100..200".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut all = Outcome::default();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        if !MISCOMPILED.contains(&seed) {
            all.add(check_random_source(seed, &Build::some_for(seed)));
        }
    }
    all.assert_passed();
}
