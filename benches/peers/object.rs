//! The commands on one large code object, beside llvm-objdump's listing of it.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use amdpatch::{Object, Program, Selection};

use crate::inputs::{JAX_PLUGIN, LLAMA_CPP, ROCSPARSE, code_bytes, largest_object, scratch};
use crate::table::{Peer, Target, print_heading};
use crate::timing::{AMDPATCH, OBJDUMP, medians, run as time, run_expecting, save_output};

const ROUNDS: usize = 7;
const INSERTION: &str = "patch in -e 's_waitcnt => $&; s_nop 0' -o out";

fn objdump(seconds: f64) -> Peer<'static> {
    Peer { name: "`llvm-objdump-22 -d`", seconds }
}

/// For each of two generations, the object of librocsparse that has the most code.
pub fn run() {
    for gpu in ["gfx90a", "gfx1030"] {
        let folder = scratch();
        let bytes = largest_object(ROCSPARSE, gpu, code_bytes);
        std::fs::write(folder.path().join("in"), &bytes).unwrap();

        let object = Program::parse(&bytes).unwrap().objects().next().unwrap().unwrap();
        let megabytes = code_bytes(&object) as f64 / 1e6;
        let [decoding] = medians(ROUNDS, [&|| time_decoding(&object)]);
        println!(
            "{gpu}: {megabytes:.1} MB of code, which the library alone decodes at {:.0} MB/s\n",
            megabytes / decoding
        );
        print_heading();
        print_rows(folder.path());
        print_workbench_rows(folder.path(), &object);
        println!();
    }
}

fn time_decoding(object: &Object<'_>) -> f64 {
    let start = Instant::now();
    for kernel in object.select(&Selection::all()).unwrap() {
        black_box(kernel.instructions().unwrap().filter(|one| one.mnemonic().is_some()).count());
    }
    start.elapsed().as_secs_f64()
}

fn print_rows(folder: &Path) {
    let ours = |line: &str| time(folder, AMDPATCH, &format!("{line} --threads 1"));
    let [peer, listing, threaded, plain, common, rare, insertion, lint] = medians(
        ROUNDS,
        [
            &|| time(folder, OBJDUMP, "-d in"),
            &|| ours("disasm in"),
            &|| time(folder, AMDPATCH, "disasm in"),
            &|| ours("disasm in --plain"),
            &|| ours("grep --count v_mov_b32 in"),
            &|| ours("grep --count s_endpgm in"),
            &|| ours(INSERTION),
            &|| ours("lint in"),
        ],
    );
    let peer = objdump(peer);
    peer.print_row("`disasm`", listing, Target::Ratio(50.0));
    peer.print_row("`disasm`, on all threads", threaded, Target::None);
    peer.print_row("`disasm --plain`", plain, Target::Ratio(50.0));
    peer.print_row("`grep --count v_mov_b32`", common, Target::Ratio(200.0));
    peer.print_row("`grep --count s_endpgm`", rare, Target::Ratio(200.0));
    peer.print_row("`patch` with `s_waitcnt => $&; s_nop 0`", insertion, Target::Ratio(10.0));
    peer.print_row("`lint`", lint, Target::Ratio(10.0));
}

/// The commands for work on one kernel, which is the object's longest. `out` is the object after the insertion.
fn print_workbench_rows(folder: &Path, object: &Object<'_>) {
    let longest = object.kernels().unwrap().max_by_key(|kernel| kernel.code().len()).unwrap();
    let kernel = format!("--kernel '{}'", longest.name());
    save_output(folder, &format!("disasm in --asm {kernel}"), "kernel.s");
    let text = std::fs::read_to_string(folder.join("kernel.s")).unwrap();
    let longer = text.replace("\ts_endpgm", "\ts_nop 0\n\ts_endpgm");
    std::fs::write(folder.join("kernel.s"), longer).unwrap();

    let ours = |line: &str| time(folder, AMDPATCH, &format!("{line} --threads 1"));
    let [peer, stats, diff, assembly, replacement] = medians(
        ROUNDS,
        [
            &|| time(folder, OBJDUMP, "-d in"),
            &|| ours("stats in"),
            &|| run_expecting(1, folder, AMDPATCH, "diff in out --threads 1"),
            &|| ours("disasm in --asm"),
            &|| ours(&format!("replace in {kernel} --with kernel.s -o replaced")),
        ],
    );
    let peer = objdump(peer);
    peer.print_row("`stats`", stats, Target::None);
    peer.print_row("`diff` with the patched object", diff, Target::None);
    peer.print_row("`disasm --asm`", assembly, Target::None);
    peer.print_row(
        "`replace --kernel` of the longest kernel, from a longer text",
        replacement,
        Target::None,
    );
}

/// Each of two libraries' largest object for gfx942, translated for gfx90a.
pub fn translation() {
    let folder = scratch();
    let folder = folder.path();
    print_heading();
    for (library, owner) in [(LLAMA_CPP, "llama.cpp"), (JAX_PLUGIN, "jax")] {
        let bytes = largest_object(library, "gfx942", |object| object.bytes().len());
        std::fs::write(folder.join("in"), bytes).unwrap();
        let [peer, ours] = medians(
            ROUNDS,
            [&|| time(folder, OBJDUMP, "-d in"), &|| {
                time(folder, AMDPATCH, "retarget in --to gfx90a --threads 1 -o out")
            }],
        );
        objdump(peer).print_row(
            &format!("`retarget` of {owner}'s object"),
            ours,
            Target::Ratio(5.0),
        );
    }
}
