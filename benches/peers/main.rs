//! amdpatch beside its peers, as ratios from one run. docs/performance.md has the method.
//!
//! `cargo bench -- WORD` runs only the groups whose name has that word.

mod emulator;
mod growth;
mod libraries;
mod miner;
mod timing;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let groups: [(&str, fn()); 9] = [
        ("miner", miner::run),
        ("object", libraries::one_object),
        ("plugin", libraries::whole_plugin),
        ("prune", libraries::prune),
        ("install", libraries::install),
        ("aiter", libraries::aiter),
        ("translation", libraries::translation),
        ("emulator", emulator::run),
        ("growth", growth::run),
    ];
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word)) {
            println!("\n{name}");
            run();
        }
    }
}
