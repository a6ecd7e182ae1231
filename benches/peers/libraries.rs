//! The commands beside LLVM's tools, zstd, md5sum and cp, on real libraries.

use std::path::{Path, PathBuf};

use amdpatch::{Program, Selection};

use crate::timing::{AMDPATCH, medians, megabytes, report, run};

const OBJDUMP: &str = "llvm-objdump-22";
const PLUGIN: &str = "xla_rocm_plugin.so";
const LLAMA: &str = "libggml-hip-1f7b8bcc.so";
const ROCSPARSE: &str = "librocsparse.so.0.1";

fn library(name: &str) -> PathBuf {
    Path::new("target/libraries")
        .join(name)
        .canonicalize()
        .expect("run `cargo xtask libraries --large` first")
}

fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// For each of two generations, the object of librocsparse that has the most code.
pub fn one_object() {
    let bytes = std::fs::read(library(ROCSPARSE)).unwrap();
    let folder = scratch();
    let program = Program::parse(&bytes).unwrap();
    let folder = folder.path();
    for gpu in ["gfx90a", "gfx1030"] {
        let selection = Selection::all().target(gpu.parse().unwrap());
        let code = |object: &amdpatch::Object<'_>| -> usize {
            object.select(&selection).unwrap().map(|kernel| kernel.code().len()).sum()
        };
        let object = program.objects().map(Result::unwrap).max_by_key(code).unwrap();
        std::fs::write(folder.join("in"), object.bytes()).unwrap();
        let ours = |line: &str| run(folder, AMDPATCH, &format!("{line} in --threads 1"));
        let decode = || {
            let start = std::time::Instant::now();
            let kernels = object.select(&selection).unwrap();
            std::hint::black_box(
                kernels
                    .flat_map(|kernel| kernel.instructions().unwrap())
                    .filter(|one| one.mnemonic().is_some())
                    .count(),
            );
            start.elapsed().as_secs_f64()
        };
        let times = medians(
            7,
            &mut [
                &mut || run(folder, OBJDUMP, "-d in"),
                &mut { decode },
                &mut || ours("disasm"),
                &mut || ours("disasm --plain"),
                &mut || ours("grep --count v_mov_b32"),
                &mut || ours("grep --count s_endpgm"),
                &mut || ours("patch -e 's_waitcnt => $&; s_nop 0' -o out"),
                &mut || ours("lint"),
            ],
        );
        let size = code(&object) as f64 / 1e6;
        let [objdump, decoding, printing] = [0, 1, 2].map(|index| size / times[index]);
        println!(
            "  {gpu}, {size:.1} MB of code: llvm-objdump {objdump:.1} MB/s, decoding {decoding:.0} MB/s, disasm {printing:.0} MB/s"
        );
        report("disasm", times[2], times[0], 30.0);
        report("disasm --plain", times[3], times[0], 30.0);
        report("grep --count of a common mnemonic", times[4], times[0], 200.0);
        report("grep --count of a rare one", times[5], times[0], 200.0);
        report("inserting after every wait", times[6], times[0], 10.0);
        report("lint", times[7], times[0], 10.0);
    }
}

pub fn whole_plugin() {
    let path = library(PLUGIN);
    let folder = scratch();
    let bytes = std::fs::read(&path).unwrap();
    let path = path.display();
    let folder = folder.path();
    let mut frames = String::new();
    for (index, bundle) in Program::parse(&bytes).unwrap().bundles().enumerate() {
        const HEADER: usize = 32;
        std::fs::write(
            folder.join(format!("{index}.zst")),
            &bytes[bundle.offset().get() as usize..][HEADER..bundle.size() as usize],
        )
        .unwrap();
        frames += &format!(" {index}.zst");
    }
    let grep = |mnemonic: &str| format!("grep --count {mnemonic} '{path}' --threads 2");
    let times = medians(
        5,
        &mut [
            &mut || run(folder, "zstd", &format!("-q -t --long=31 {frames}")),
            &mut || run(folder, AMDPATCH, &grep("v_alignbit_b32")),
            &mut || run(folder, AMDPATCH, &grep("v_mov_b32")),
        ],
    );
    report("grep --count v_alignbit_b32, beside zstd -t", times[1], times[0], 0.5);
    report("grep --count v_mov_b32, beside zstd -t", times[2], times[0], 0.5);
    println!("  its peak memory is {:.0} MB, target 400", megabytes(folder, &grep("v_mov_b32")));

    // The peer gets only the bundles that we change, and hashes each before and after, as we must.
    let patch =
        format!("patch '{path}' -e 'v_alignbit_b32 => v_alignbyte_b32' --target gfx906 -o out");
    run(folder, AMDPATCH, &patch);
    let output = std::fs::read(folder.join("out")).unwrap();
    let changed: Vec<usize> = (Program::parse(&bytes).unwrap().bundles().enumerate())
        .filter(|(_, bundle)| {
            let [old, new] =
                [&bytes, &output].map(|file| &file[bundle.offset().get() as usize..][..32]);
            old != new
        })
        .map(|(index, _)| index)
        .collect();
    let steps = |index: &usize| {
        run(folder, "zstd", &format!("-q -d -f --long=31 {index}.zst -o plain"))
            + run(folder, "md5sum", "plain plain")
            + run(folder, "zstd", "-q -f -3 --long=27 --single-thread plain -o packed")
    };
    let times = medians(
        3,
        &mut [
            &mut || changed.iter().map(steps).sum(),
            &mut || run(folder, AMDPATCH, &patch),
            &mut || run(folder, AMDPATCH, &format!("{patch} --threads 1")),
        ],
    );
    report(
        &format!("patch of {} bundles, beside zstd and md5sum", changed.len()),
        times[1],
        times[0],
        1.0,
    );
    report("the same on one thread", times[2], times[0], 1.0);
}

pub fn prune() {
    let path = library(ROCSPARSE);
    let folder = scratch();
    let path = path.display();
    let folder = folder.path();
    let times = medians(
        3,
        &mut [&mut || run(folder, "cp", &format!("'{path}' copy")), &mut || {
            run(folder, AMDPATCH, &format!("prune '{path}' --keep gfx906 -o out"))
        }],
    );
    report("prune of librocsparse, beside cp", times[1], times[0], 0.5);
}

pub fn install() {
    let install =
        Path::new("target/install").canonicalize().expect("run `cargo xtask install` first");
    let install = install.display();
    let folder = scratch();
    let folder = folder.path();
    let fresh = |program: &str, line: &str| {
        run(folder, "rm", "-rf out");
        run(folder, program, line)
    };
    for job in
        ["inspect", "check --to gfx1030", "check --to gfx1031", "prune --keep gfx1030 -o out"]
    {
        let line = format!("{job} '{install}'");
        let times = medians(
            3,
            &mut [&mut || fresh("cp", &format!("-r '{install}' out")), &mut || {
                fresh(AMDPATCH, &line)
            }],
        );
        report(&format!("{job}, beside cp -r"), times[1], times[0], 1.0);
        run(folder, "rm", "-rf out");
        println!("    in {:.0} MB, target 1000", megabytes(folder, &line));
    }
}

pub fn aiter() {
    let source = Path::new("target/aiter/hsa/gfx942")
        .canonicalize()
        .expect("run `cargo xtask corpus` first");
    let source = source.display();
    let folder = scratch();
    let retarget = format!(
        "retarget '{source}' --to gfx90a --accept-unproven --allow-partial --keep-size -o out"
    );
    let peer =
        run(folder.path(), "find", &format!("'{source}' -name *.co -exec {OBJDUMP} -d {{}} +"));
    let times = medians(5, &mut [&mut || run(folder.path(), AMDPATCH, &retarget)]);
    report("retarget --keep-size, beside one llvm-objdump of them all", times[0], peer, 50.0);
}

/// Each library's largest object for gfx942, translated for gfx90a.
pub fn translation() {
    let folder = scratch();
    let folder = folder.path();
    for name in [PLUGIN, LLAMA] {
        let bytes = std::fs::read(library(name)).unwrap();
        let gfx942 = "gfx942".parse().unwrap();
        let program = Program::parse(&bytes).unwrap();
        let objects = program.objects().map(Result::unwrap);
        let sources =
            objects.filter(|object| object.target().is_some_and(|target| target.gpu() == gfx942));
        let largest = sources.max_by_key(|object| object.bytes().len()).unwrap();
        std::fs::write(folder.join("in"), largest.bytes()).unwrap();
        let times = medians(
            7,
            &mut [&mut || run(folder, OBJDUMP, "-d in"), &mut || {
                run(folder, AMDPATCH, "retarget in --to gfx90a --threads 1 -o out")
            }],
        );
        report(&format!("retarget of an object of {name}"), times[1], times[0], 5.0);
    }
}
