//! Time and memory at the usual number of kernels, sites, bundles and rules, and at ten times that.

use std::fmt::Write;
use std::path::Path;

use amdpatch_testkit::bundle;

use crate::table::duration;
use crate::timing::{AMDPATCH, medians, megabytes, run as time};

const SWAP: &str = "patch in -e 'v_xor_b32 => v_or_b32' -o out";

/// Writes `in`, an object whose kernels each have this many sites, no two alike.
fn write_object(folder: &Path, kernels: usize, sites: usize) {
    let mut source = String::new();
    for index in 0..kernels {
        let site = |site: usize| {
            format!("v_xor_b32 v0, {}, v2\ns_mov_b32 s0, 0x1234\n", index * sites + site)
        };
        let body = (0..sites).map(site).collect::<String>() + "s_endpgm";
        let descriptor = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4";
        writeln!(source, ".text\n.globl k{index}\n.type k{index},@function\nk{index}:\n{body}")
            .unwrap();
        writeln!(source, ".rodata\n.amdhsa_kernel k{index}\n{descriptor}\n.end_amdhsa_kernel")
            .unwrap();
    }
    std::fs::write(folder.join("in.s"), source).unwrap();
    time(folder, "llvm-mc-22", "-triple=amdgcn-amd-amdhsa -mcpu=gfx906 -filetype=obj in.s -o in");
}

fn kernels(folder: &Path, count: usize) -> String {
    write_object(folder, count, 2);
    SWAP.into()
}

fn sites(folder: &Path, count: usize) -> String {
    write_object(folder, 1, count);
    SWAP.into()
}

fn insertions(folder: &Path, count: usize) -> String {
    write_object(folder, 1, count);
    "patch in -e 'v_xor_b32 => $&; s_nop 0' -o out".into()
}

fn temporaries(folder: &Path, count: usize) -> String {
    write_object(folder, 1, count);
    "patch in -e 'v_xor_b32 $d, _, _ => $&; v_mov_b32 %v0, $d' -o out".into()
}

fn bundles(folder: &Path, count: usize) -> String {
    write_object(folder, 10, 2);
    let plain = bundle::plain(&[("gfx906", &std::fs::read(folder.join("in")).unwrap())], 4096);
    let packed = bundle::compressed(&plain, 3, bundle::ZSTD);
    std::fs::write(folder.join("in"), bundle::host(&bundle::run(&vec![&packed[..]; count])))
        .unwrap();
    SWAP.into()
}

fn rules(folder: &Path, count: usize) -> String {
    write_object(folder, 100, 10);
    let rule = |index: usize| {
        format!(
            "[[rule]]\nmatch = 's_mov_b32 $d, {}'\nreplace = 's_mov_b32 $d, 0'\nexpect = '0..'\n",
            0x1234 + index
        )
    };
    std::fs::write(folder.join("rules.toml"), (0..count).map(rule).collect::<String>()).unwrap();
    "patch in --rules rules.toml -o out".into()
}

/// Writes the input for a count, and gives the command line that patches it.
type Prepare = fn(&Path, usize) -> String;

struct Cost {
    seconds: f64,
    megabytes: f64,
}

fn measure(prepare: Prepare, count: usize) -> Cost {
    let folder = tempfile::tempdir().unwrap();
    let line = prepare(folder.path(), count);
    let [seconds] = medians(5, [&|| time(folder.path(), AMDPATCH, &line)]);
    Cost { seconds, megabytes: megabytes(folder.path(), &line) }
}

pub fn run() {
    let cases: [(&str, Prepare, usize); 6] = [
        ("kernels", kernels, 2000),
        ("sites", sites, 10_000),
        ("insertions", insertions, 10_000),
        ("insertions that need a temporary", temporaries, 10_000),
        ("bundles", bundles, 100),
        ("rules", rules, 50),
    ];
    println!("| Ten times | Time grows by | Memory grows by | To |");
    println!("|---|---|---|---|");
    for (what, prepare, usual) in cases {
        let small = measure(prepare, usual);
        let large = measure(prepare, 10 * usual);
        println!(
            "| {usual} {what} | {:.1} | {:.1} | {}, {:.0} MB |",
            large.seconds / small.seconds,
            large.megabytes / small.megabytes,
            duration(large.seconds),
            large.megabytes
        );
    }
}
