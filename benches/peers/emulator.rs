//! SHA-256 on the emulator, beside the same source compiled for the CPU.

use crate::timing::{AMDPATCH, medians, report, run as time};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/kernels/chain.cl");
const ITEMS: u32 = 4096;
const ROUNDS: u32 = 128;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    time(folder, "clang-22", &format!("-O2 -x c '{SOURCE}' -o chain"));
    let mut native =
        || time(folder, folder.join("chain").to_str().unwrap(), &format!("cpu {ITEMS} {ROUNDS}"));

    for gpu in ["gfx906", "gfx1100"] {
        let flags = format!("-O2 -target amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib");
        time(folder, "clang-22", &format!("{flags} '{SOURCE}' -o chain.co"));
        let launch = format!(
            "run chain.co --kernel chain --grid {ITEMS} --group 64 out:gpu:{} u32:{ROUNDS} u32:0",
            32 * ITEMS
        );
        let mut on_one_thread = || time(folder, AMDPATCH, &format!("{launch} --threads 1"));
        let mut on_all_threads = || time(folder, AMDPATCH, &launch);
        let times = medians(5, &mut [&mut on_one_thread, &mut on_all_threads, &mut native]);
        let [emulated, expected] =
            ["gpu", "cpu"].map(|name| std::fs::read(folder.join(name)).unwrap());
        assert!(emulated == expected, "the digests differ");
        report(&format!("SHA-256 for {gpu}, one thread"), times[0], times[2], 0.1);
        println!("  all threads are {:.2} times as fast as one", times[0] / times[1]);
    }
}
