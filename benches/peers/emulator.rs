//! SHA-256 on the emulator, beside the same source compiled for the CPU.

use crate::table::{Peer, Target, print_heading};
use crate::timing::{AMDPATCH, medians, run as time};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/kernels/chain.cl");
const ITEMS: u32 = 4096;
const ROUNDS: u32 = 128;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    time(folder, "clang-22", &format!("-O2 -x c '{SOURCE}' -o chain"));
    let native =
        || time(folder, folder.join("chain").to_str().unwrap(), &format!("cpu {ITEMS} {ROUNDS}"));

    print_heading();
    for gpu in ["gfx906", "gfx1100"] {
        let flags = format!("-O2 -target amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib");
        time(folder, "clang-22", &format!("{flags} '{SOURCE}' -o chain.co"));
        let launch = format!(
            "run chain.co --kernel chain --grid {ITEMS} --group 64 out:gpu:{} u32:{ROUNDS} u32:0",
            32 * ITEMS
        );
        let on_one_thread = || time(folder, AMDPATCH, &format!("{launch} --threads 1"));
        let on_all_threads = || time(folder, AMDPATCH, &launch);
        let [on_one, on_all, peer] = medians(5, [&on_one_thread, &on_all_threads, &native]);
        let [emulated, expected] =
            ["gpu", "cpu"].map(|name| std::fs::read(folder.join(name)).unwrap());
        assert!(emulated == expected, "the digests differ");
        let peer = Peer { name: "the same source from `clang-22 -O2` for the CPU", seconds: peer };
        peer.print_row(&format!("`run` for {gpu}, on one thread"), on_one, Target::Ratio(0.1));
        peer.print_row("The same on all threads", on_all, Target::None);
    }
}
