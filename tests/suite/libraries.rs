//! Real ROCm libraries, and ones that clang builds here, against LLVM's tools and the system's loader.

use std::collections::BTreeSet;

use amdpatch::Program;

use crate::support::*;

pub const ROCRAND: &str = "librocrand.so.1.1";
pub const BITSANDBYTES: &str = "libbitsandbytes_rocm715.so";
pub const BITSANDBYTES_DLL: &str = "libbitsandbytes_rocm715.dll";

/// The device entries of one bundle, as clang-offload-bundler extracts them.
pub fn unbundled(sandbox: &Sandbox, bundle: &str) -> BTreeSet<Vec<u8>> {
    // LLVM 22 rejects the host's id as LLVM 15 spelled it.
    let is_old =
        memchr::memmem::find(&sandbox.read(bundle), b"host-x86_64-unknown-linux\0").is_some();
    let (version, plural) = if is_old { (14, "s") } else { (22, "") };
    let bundler = format!("clang-offload-bundler-{version} --type=o --input{plural}={bundle}");
    let ids = sandbox.tool(&format!("{bundler} --list"));
    let ids: Vec<_> = ids.lines().filter(|id| id.starts_with("hip")).collect();
    let outputs: String =
        (0..ids.len()).map(|index| format!(" --output{plural}=entry-{index}")).collect();
    sandbox.tool(&format!("{bundler} --unbundle --targets={} {outputs}", ids.join(",")));
    (0..ids.len()).map(|index| sandbox.read(&format!("entry-{index}"))).collect()
}

/// The same for each bundle of a host. LLVM cannot split a run, so that much is ours.
pub fn unbundled_by_llvm(file: &[u8]) -> BTreeSet<Vec<u8>> {
    let sandbox = Sandbox::with(&[]);
    let each = |bundle: amdpatch::Bundle<'_>| {
        sandbox.write("bundle", &file[bundle.offset().get() as usize..][..bundle.size() as usize]);
        unbundled(&sandbox, "bundle")
    };
    Program::parse(file).unwrap().bundles().flat_map(each).collect()
}

/// Builds a stand-in for each ROCm library that `file` needs, as `libstand-in.so` and by its name.
pub fn build_stand_ins(sandbox: &Sandbox, file: &str) {
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hip");
    let undefined =
        sandbox.tool(&format!("llvm-nm-22 --undefined-only --just-symbol-name --dynamic {file}"));
    let names = undefined.lines().map(|line| line.split('@').next().unwrap());
    let stubs = names.filter(|name| {
        (name.contains("hip") || name.contains("rocblas") || *name == "atexit")
            && *name != "__hipRegisterFatBinary"
    });
    sandbox.write(
        "stubs.c",
        stubs.map(|name| format!("int {name}(void) {{ return 0; }}\n")).collect::<String>(),
    );
    sandbox.write("versions", "hip_4.2 { global: *; };");
    sandbox.tool(&format!("gcc -shared -fPIC -Wl,--version-script=versions {sources}/stand_in.c stubs.c -o libstand-in.so"));
    sandbox.tool(&format!("gcc {sources}/load.c -o load"));
    for needed in sandbox
        .tool(&format!("llvm-readobj-22 --needed-libs {file}"))
        .lines()
        .map(str::trim)
        .filter(|name| name.starts_with("lib") && (name.contains("hip") || name.contains("roc")))
    {
        sandbox.write(needed, sandbox.read("libstand-in.so"));
    }
}

/// The objects that the runtime is handed when `command` runs.
pub fn registered(sandbox: &Sandbox, command: &str) -> BTreeSet<Vec<u8>> {
    sandbox.tool(&format!("env LD_LIBRARY_PATH=. LD_PRELOAD=./libstand-in.so {command}"));
    let take = |name: String| {
        let objects = unbundled(sandbox, &name);
        std::fs::remove_file(sandbox.path().join(name)).unwrap();
        objects
    };
    sandbox
        .names()
        .into_iter()
        .filter(|name| name.starts_with("registered"))
        .flat_map(take)
        .collect()
}

fn objects_for(file: &[u8], gpu: &str) -> BTreeSet<Vec<u8>> {
    objects(file)
        .into_iter()
        .filter(|(target, _)| target.starts_with(gpu))
        .map(|(_, bytes)| bytes)
        .collect()
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn extracted_objects_equal_the_bundlers() {
    let real = [
        (ROCRAND, 7),
        ("libbitsandbytes_rocm64.so", 28),
        (BITSANDBYTES, 50),
        (BITSANDBYTES_DLL, 44),
    ]
    .map(|(name, count)| (library(name), count));
    let ours =
        crate::hosts::HOSTS.map(|(name, _, units)| (fixture(&format!("hip/{name}")), 4 * units));
    for (file, count) in real.into_iter().chain(ours) {
        let sandbox = Sandbox::with(&[("in", &file)]);
        let listed = sandbox.run("extract in -o . --json").json();
        let extracted: Vec<_> = listed["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| sandbox.read(object["file"].as_str().unwrap()))
            .collect();
        assert_eq!(extracted.len(), count);
        assert!(BTreeSet::from_iter(extracted) == unbundled_by_llvm(&file));

        let (index, (target, mut new)) =
            objects(&file).into_iter().enumerate().next_back().unwrap();
        new[9] = 1;
        let output = replaced(&file, index, &new).unwrap();
        assert!(unbundled_by_llvm(&output).contains(&new));
        sandbox.write("out", pruned(&output, &[&target]).unwrap());
        assert!(unbundled_by_llvm(&sandbox.read("out")) == objects_for(&output, &target));
        sandbox.tool("llvm-readobj-22 --file-headers --sections --relocs --symbols out");
    }
    assert!(read_error(&library("libbitsandbytes_cuda130.so")).to_string().contains("NVIDIA"));
}

#[test]
#[ignore = "needs the largest real libraries: cargo xtask libraries --large"]
fn large_libraries_have_their_objects() {
    for (name, count) in [("librocsparse.so.0.1", 777), ("xla_rocm_plugin.so", 1215)] {
        let summary = Sandbox::with(&[]).run(&format!("inspect {}", library_path(name))).ok();
        assert!(
            summary
                .lines()
                .any(|line| line.split_whitespace().take(2).eq(["all", &count.to_string()]))
                && summary.lines().count() < 40
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn kernels_and_registers_equal_llvms() {
    for (_, file) in [objects(&library(ROCRAND)), objects(&library(BITSANDBYTES))].concat() {
        let sandbox = Sandbox::with(&[("in", &file)]);
        let notes = sandbox.tool("llvm-readelf-22 --notes in");
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let mut ours: Vec<_> = object
            .kernels()
            .unwrap()
            .map(|kernel| {
                let used = kernel.resources().unwrap();
                let [lds, scratch, sgprs, vgprs, wave] =
                    [used.lds_bytes, used.scratch_bytes, used.sgprs, used.vgprs, used.wave_size]
                        .map(Option::unwrap);
                format!("{lds} {scratch} {sgprs} {}.kd {vgprs} {wave}", kernel.name())
            })
            .collect();
        let keys = [
            ".group_segment_fixed_size:",
            ".private_segment_fixed_size:",
            ".sgpr_count:",
            ".symbol:",
            ".vgpr_count:",
            ".wavefront_size:",
        ];
        let values: Vec<_> = notes
            .lines()
            .filter_map(|line| {
                keys.iter().find_map(|key| line.trim_start_matches([' ', '-']).strip_prefix(key))
            })
            .map(str::trim)
            .collect();
        let mut theirs: Vec<_> = values.chunks(keys.len()).map(|kernel| kernel.join(" ")).collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs);
    }
}

#[test]
#[ignore = "needs gcc, LLVM 22 and the real libraries: cargo xtask libraries"]
fn a_pruned_library_is_small_and_registers_exactly_the_kept_objects() {
    for (file, gpu) in [
        (library(ROCRAND), "gfx906"),
        (library(BITSANDBYTES), "gfx1201"),
        (fixture("hip/libtwo.so"), "gfx906"),
    ] {
        let sandbox = Sandbox::with(&[("in", &file)]);
        let saved =
            sandbox.run(&format!("prune in --keep {gpu} -o out --json")).json()["saved"].clone();
        let output = sandbox.read("out");
        let kept = objects_for(&file, gpu);
        assert_eq!(saved, file.len() - output.len());
        let bundles = |file| {
            Program::parse(file)
                .unwrap()
                .bundles()
                .map(|bundle| (bundle.size() as usize, bundle.compression()))
                .collect::<Vec<_>>()
        };
        let host_code = file.len() - bundles(&file).iter().map(|(size, _)| size).sum::<usize>();
        let slack = if file.len() < 1 << 20 { 6 * 4096 } else { 0 };
        assert!(
            output.len() <= host_code + slack + kept.iter().map(Vec::len).sum::<usize>() * 11 / 10
        );
        assert_eq!(bundles(&output)[0].1, bundles(&file)[0].1);

        build_stand_ins(&sandbox, "in");
        sandbox.tool("strip out -o gnu-stripped");
        sandbox.tool("llvm-strip-22 out -o llvm-stripped");
        for name in ["out", "gnu-stripped", "llvm-stripped"] {
            assert!(registered(&sandbox, &format!("./load ./{name}")) == kept, "{name}");
        }
    }
}

#[test]
#[ignore = "needs gcc and LLVM 22"]
fn programs_archives_and_each_linker_survive_pruning_twice() {
    let sandbox = Sandbox::with(&[
        ("main.c", b"int main(void) { return 0; }"),
        ("in.so", &fixture("hip/libtwo.so")),
    ]);
    build_stand_ins(&sandbox, "in.so");
    for unit in ["first", "second"] {
        let source = fixture_path("kernels/unit.hip");
        sandbox.tool(&format!("clang-22 -x hip --offload-arch=gfx900,gfx1030,gfx1201 -nogpulib -nogpuinc -O2 -fPIC -DUNIT={unit} -c {source} -o a-long-name-for-{unit}.o"));
    }
    let objects = "a-long-name-for-first.o a-long-name-for-second.o";
    let prune_twice = |name: &str| {
        let before = sandbox.read(name);
        for keep in ["gfx1030,gfx1201", "gfx1201"] {
            let old = sandbox.read(name);
            sandbox.run(&format!("prune {name} --keep {keep} --in-place")).ok();
            crate::shrinking::assert_shrunk(&old, &sandbox.read(name));
            sandbox.tool(&format!("llvm-readobj-22 --all {name}"));
        }
        objects_for(&before, "gfx1201")
    };
    for flags in [
        "-fuse-ld=bfd -pie",
        "-fuse-ld=bfd -no-pie",
        "-fuse-ld=lld -pie",
        "-fuse-ld=lld -pie -Wl,-z,pack-relative-relocs",
    ] {
        sandbox.tool(&format!("clang-22 {flags} main.c {objects} -L. -lstand-in -o program"));
        let kept = prune_twice("program");
        assert!(kept.len() == 2 && registered(&sandbox, "./program") == kept, "{flags}");
    }
    sandbox.tool(&format!("ld.lld-22 -r {objects} -o both.o"));
    let kept = prune_twice("both.o");
    sandbox.tool("clang-22 main.c both.o -L. -lstand-in -o program");
    assert!(registered(&sandbox, "./program") == kept);
    sandbox.tool(&format!("llvm-ar-22 rcs gnu.a {objects}"));
    sandbox.run("prune gnu.a --keep gfx1201 --in-place").ok();
    sandbox.tool("clang-22 main.c -Wl,-u,_ZN4demo6secondEPji,-u,_ZN4demo5firstEPji gnu.a -L. -lstand-in -o program");
    assert!(registered(&sandbox, "./program") == kept);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_bundler_reads_a_whole_section_whose_bundle_got_smaller() {
    let file = fixture("hip/first.obj");
    let sandbox = Sandbox::with(&[("out", &pruned(&file, &["gfx1030"]).unwrap())]);
    sandbox.tool("llvm-objcopy-22 --dump-section .hip_fatbin=section out");
    assert!(unbundled(&sandbox, "section") == objects_for(&file, "gfx1030"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_object_linked_from_two_has_the_counts_of_both() {
    let source = std::fs::read_to_string(fixture_path("kernels/mix.cl")).unwrap();
    let sandbox = Sandbox::with(&[
        ("a.cl", source.as_bytes()),
        ("b.cl", source.replace("mix", "other").as_bytes()),
    ]);
    sandbox.tool("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -w -nogpulib -O2 -c a.cl b.cl");
    sandbox.tool("ld.lld-22 -shared a.o b.o -o both");
    let kernels = sandbox.run("inspect both --json").json()["objects"][0]["kernels"].clone();
    assert!(
        kernels[0]["sgprs"].is_u64() && kernels[0]["sgprs"] == kernels[1]["sgprs"],
        "{kernels}"
    );
}
