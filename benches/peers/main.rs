//! amdpatch beside its peers, as ratios from one run. It prints the tables of docs/performance.md, which has the method.
//!
//! `cargo bench -- WORD` runs only the groups whose name has that word.

mod emulator;
mod growth;
mod inputs;
mod installs;
mod libraries;
mod miner;
mod object;
mod table;
mod timing;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let groups: [(&str, fn()); 8] = [
        ("object", object::run),
        ("translation", object::translation),
        ("library", libraries::run),
        ("install", installs::rocm),
        ("aiter", installs::aiter),
        ("emulator", emulator::run),
        ("miner", miner::run),
        ("growth", growth::run),
    ];
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word)) {
            println!("\n{name}\n");
            run();
        }
    }
}
