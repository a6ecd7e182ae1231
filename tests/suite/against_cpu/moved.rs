//! Code that clang compiled for one GPU, translated for another, still gives the CPU's results. The other
//! tests here show that clang's own code for the destination does too.

use super::build::{Build, Target, target};
use super::generator;
use super::sources::Source;
use super::trial::{self, Outcome};

/// Each source of a move, with its destination.
const MOVES: [(Target, &str); 8] = [
    (target("gfx906", 64), "gfx900"),
    (target("gfx942", 64), "gfx90a"),
    (target("gfx950", 64), "gfx942"),
    (target("gfx1030", 32), "gfx1010"),
    (target("gfx1030", 64), "gfx1012"),
    (target("gfx1151", 32), "gfx1100"),
    (target("gfx1151", 64), "gfx1102"),
    (target("gfx1100", 32), "gfx1151"),
];

fn moved((from, to): (Target, &'static str), flags: &str) -> Build {
    Build { moved_to: Some(to), ..Build::new(from, flags) }
}

/// Its variants take turns.
fn check(name: &str, moves: &[(Target, &'static str)]) {
    let source = Source::named(name);
    let variants = source.variants.iter().cycle();
    let builds: Vec<Build> =
        moves.iter().zip(variants).map(|(&route, flags)| moved(route, flags)).collect();
    source.check(&builds, 2).assert_passed();
}

macro_rules! test_each_source {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs LLVM 22"]
        fn $name() {
            check(stringify!($name), &MOVES[..6]);
        }
    )*};
}

test_each_source! { atomics builtins calls floats flushing integers launch memory modes }

#[test]
#[ignore = "needs LLVM 22"]
fn eight_bit_floats_and_matrix_products() {
    for name in ["small_floats", "mfma"] {
        check(name, &[MOVES[1]]);
    }
}

/// The seeds whose code from LLVM 22 differs from the CPU's on the GPU that it was built for.
const WRONG_BEFORE_THE_MOVE: [u64; 2] = [210, 277];

fn check_random_programs(seeds: std::ops::Range<u64>) {
    let mut all = Outcome::default();
    for (seed, &route) in seeds.zip(MOVES.iter().cycle()) {
        if WRONG_BEFORE_THE_MOVE.contains(&seed) {
            continue;
        }
        let builds = ["-O2", "-O0"].map(|level| moved(route, level));
        all.add(trial::check(
            &format!("moved-{seed}"),
            &generator::random_source(seed),
            &builds,
            seed,
        ));
    }
    all.assert_passed();
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_programs() {
    check_random_programs(0..MOVES.len() as u64);
}

#[test]
#[ignore = "needs LLVM 22, and takes minutes"]
fn large_random_programs() {
    check_random_programs(200..280);
}
