//! ELF hosts whose bundles outgrow their places, against goblin, linkers, `strip` and the system's loader.

use std::collections::BTreeSet;

use amdpatch::Program;
use goblin::elf::Elf;
use goblin::elf::program_header::PT_LOAD;

use crate::bundles::noise;
use crate::libraries::{BITSANDBYTES, ROCRAND, build_stand_ins, registered};
use crate::shrinking::{self, assert_loadable, named};
use crate::support::*;

/// `file` with `extra` more bytes in the object at `index`. It has the same objects otherwise, in order.
pub fn grown(file: &[u8], index: usize, extra: usize) -> Vec<u8> {
    let mut expected = objects(file);
    let object = &mut expected[index].1;
    // Noise that the object already has would compress away.
    let fresh = noise(object.len() + extra).split_off(object.len());
    object.extend(fresh);
    let output = replaced(file, index, object).unwrap();
    assert!(objects(&output) == expected);
    output
}

pub fn object_set(file: &[u8]) -> BTreeSet<Vec<u8>> {
    objects(file).into_iter().map(|(_, bytes)| bytes).collect()
}

pub fn bundle_offsets(file: &[u8]) -> Vec<u64> {
    Program::parse(file).unwrap().bundles().map(|bundle| bundle.offset().get()).collect()
}

/// Where a search of the whole file finds the header of its first bundle's kind. A stale copy shows here.
pub fn found_by_search(file: &[u8]) -> Vec<u64> {
    let magic = &file[bundle_offsets(file)[0] as usize..][..8];
    memchr::memmem::find_iter(file, magic).map(|offset| offset as u64).collect()
}

fn count_of_loads(file: &[u8]) -> usize {
    let segments = Elf::parse(file).unwrap().program_headers;
    segments.iter().filter(|segment| segment.p_type == PT_LOAD).count()
}

/// The records lead to the bundles, and the host's own code and data are as they were.
fn assert_grown(before: &[u8], after: &[u8]) {
    assert_loadable(after);
    assert_eq!(shrinking::registered(after), bundle_offsets(after));
    let [old, new] = [before, after].map(|file| Elf::parse(file).unwrap());
    for name in [".text", ".eh_frame"] {
        let [(_, was), (_, is)] = [named(&old, name), named(&new, name)];
        assert_eq!(was.sh_addr, is.sh_addr);
        assert!(before[was.file_range().unwrap()] == after[is.file_range().unwrap()]);
    }
    assert_eq!(old.libraries, new.libraries);
    assert_eq!(old.interpreter, new.interpreter);
    assert_eq!(old.dynsyms.len(), new.dynsyms.len());
}

/// `name`, and what each `strip` makes of it, hand `expected` to the runtime when `runner` starts them.
pub fn assert_registers(sandbox: &Sandbox, runner: &str, name: &str, expected: &BTreeSet<Vec<u8>>) {
    sandbox.tool(&format!("chmod +x {name}"));
    sandbox.tool(&format!("strip {name} -o gnu-stripped"));
    sandbox.tool(&format!("llvm-strip-22 {name} -o llvm-stripped"));
    for name in [name, "gnu-stripped", "llvm-stripped"] {
        sandbox.tool(&format!("readelf --all --wide {name}"));
        sandbox.tool(&format!("llvm-readobj-22 --all {name}"));
        assert!(registered(sandbox, &format!("{runner} ./{name}")) == *expected, "{name}");
        assert!(object_set(&sandbox.read(name)) == *expected, "{name}");
    }
}

#[test]
fn a_library_grows_by_little_more_than_its_bundle() {
    for name in ["hip/libtwo.so", "hip/libtwo-compressed.so"] {
        let file = fixture(name);
        for index in [0, 7] {
            let output = grown(&file, index, 20_000);
            assert_grown(&file, &output);
            assert!(output.len() < file.len() + 20_000 + 5 * 4096, "{name}");
            assert_eq!(found_by_search(&output), bundle_offsets(&output), "{name}");
            assert_eq!(Elf::parse(&output).unwrap().header.e_phoff, 64);
        }
    }
}

#[test]
fn growing_again_adds_no_segment() {
    let once = grown(&fixture("hip/libtwo.so"), 0, 9000);
    let twice = grown(&once, 1, 9000);
    assert_grown(&once, &twice);
    assert_eq!(count_of_loads(&twice), count_of_loads(&once));
    shrinking::assert_shrunk(&twice, &pruned(&twice, &["gfx906"]).unwrap());
}

#[test]
fn a_bundle_that_fits_moves_nothing() {
    let file = fixture("hip/libtwo-compressed.so");
    let output = grown(&file, 0, 1000);
    assert_eq!((output.len(), bundle_offsets(&output)), (file.len(), bundle_offsets(&file)));
}

/// A sandbox with `first.o`, `second.o`, `main.c`, the stand-in runtime and the loader of libraries.
fn with_units() -> Sandbox {
    let archive = fixture("hip/libtwo.a");
    let members = crate::archives::members(&archive);
    let sandbox = Sandbox::with(&[
        ("first.o", members[1].1),
        ("second.o", members[2].1),
        ("main.c", b"int main(void) { return 0; }"),
        ("in.so", &fixture("hip/libtwo.so")),
    ]);
    build_stand_ins(&sandbox, "in.so");
    sandbox.tool("gcc -fPIC -c main.c");
    sandbox
}

#[test]
#[ignore = "needs gcc, binutils and LLVM 22"]
fn what_each_linker_makes_grows_loads_and_survives_strip() {
    let sandbox = with_units();
    for flags in [
        "-fuse-ld=bfd -shared",
        "-fuse-ld=bfd -shared -Wl,-z,noseparate-code,-z,max-page-size=0x200000",
        "-fuse-ld=bfd -pie -Wl,-z,pack-relative-relocs",
        "-fuse-ld=bfd -no-pie",
        "-fuse-ld=gold -shared",
        "-fuse-ld=gold -pie",
        "-fuse-ld=gold -no-pie",
        "-fuse-ld=lld -shared -Wl,-z,pack-relative-relocs",
        "-fuse-ld=lld -shared -Wl,--hash-style=sysv,--build-id=none",
        "-fuse-ld=lld -pie -Wl,--emit-relocs",
        "-fuse-ld=lld -no-pie",
    ] {
        println!("{flags}");
        sandbox.tool(&format!("clang-22 {flags} main.o first.o second.o -L. -lstand-in -o linked"));
        let runner = if flags.contains("-shared") { "./load" } else { "" };
        let linked = sandbox.read("linked");
        let once = grown(&linked, 0, 9000);
        let after_pruning = grown(&pruned(&linked, &["gfx906"]).unwrap(), 0, 9000);
        let pruned_after = pruned(&grown(&once, 5, 9000), &["gfx1030"]).unwrap();
        for output in [once, after_pruning, pruned_after] {
            assert_grown(&linked, &output);
            sandbox.write("out", &output);
            assert_registers(&sandbox, runner, "out", &object_set(&output));
        }
    }
}

#[test]
#[ignore = "needs gcc, binutils and LLVM 22"]
fn grown_objects_and_archives_link() {
    let sandbox = with_units();
    sandbox.tool("ld.lld-22 -r first.o second.o -o both.o");
    sandbox.tool("ar rcs both.a first.o second.o");
    for name in ["both.o", "both.a"] {
        let output = grown(&grown(&sandbox.read(name), 0, 9001), 7, 9001);
        sandbox.write(name, &output);
        for linker in ["bfd", "gold", "lld"] {
            // Only the archive's index leads the linker to these members.
            let wanted = "-Wl,-u,_ZN4demo6secondEPji,-u,_ZN4demo5firstEPji";
            sandbox.tool(&format!(
                "clang-22 -fuse-ld={linker} main.o {wanted} {name} -L. -lstand-in -o program"
            ));
            assert!(registered(&sandbox, "./program") == object_set(&output), "{name} {linker}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_finds_the_new_objects_in_the_section() {
    let output = grown(&fixture("hip/libtwo.so"), 0, 9000);
    let sandbox = Sandbox::with(&[("out", &output)]);
    sandbox.tool("llvm-objdump-22 --offloading out");
    let mut extracted = sandbox.names();
    extracted.retain(|name| name.contains("amdgcn"));
    assert!(
        BTreeSet::from_iter(extracted.iter().map(|name| sandbox.read(name))) == object_set(&output)
    );
}

#[test]
#[ignore = "needs gcc, binutils, LLVM 22 and the real libraries: cargo xtask libraries"]
fn real_libraries_grow_load_and_survive_strip() {
    for name in [ROCRAND, BITSANDBYTES] {
        let file = library(name);
        let output = grown(&file, 0, 1 << 20);
        assert_grown(&file, &output);
        assert!(output.len() < file.len() + (1 << 20) + file.len() / 20, "{name}");
        let sandbox = Sandbox::with(&[("out", &output)]);
        build_stand_ins(&sandbox, "out");
        assert_registers(&sandbox, "./load", "out", &object_set(&output));
    }
}

/// An object file with two bundles at local labels, `first` and `second`, after the source `rest`.
fn assemble_host(sandbox: &Sandbox, registered: &[&str], rest: &str) {
    let bundle = amdpatch_testkit::bundle::plain(&[("gfx1030", &fixture("hsa/mix-gfx1030.co"))], 8);
    let mut source = format!("{rest}\n.section .note.GNU-stack,\"\"\n");
    for name in ["first", "second"] {
        source += &format!(".section .hip_fatbin,\"a\"\n.p2align 12\n{name}: .incbin \"bundle\"\n");
    }
    for name in registered {
        source += &format!(
            ".section .hipFatBinSegment,\"aw\"\n.p2align 3\n.long 0x48495046, 1\n.quad {name}, 0\n"
        );
    }
    sandbox.write("bundle", bundle);
    sandbox.write("host.s", source);
    sandbox.tool("gcc -c host.s");
}

#[test]
#[ignore = "needs gcc and LLVM 22"]
fn other_pointers_and_symbols_follow_their_bundles() {
    let main = r#"
        #include <string.h>
        extern const char *pointer, exported[];
        int main(void) { return pointer != exported || memcmp(pointer, "__CLANG_OFFLOAD", 15); }"#;
    let rest =
        ".globl exported, pointer\nexported = second\n.data\n.p2align 3\npointer: .quad second";
    let sandbox = Sandbox::with(&[("main.c", main.as_bytes())]);
    assemble_host(&sandbox, &["first", "second"], rest);
    sandbox.tool("gcc -fPIC -c main.c");
    for flags in ["-fuse-ld=lld", "-fuse-ld=bfd -Wl,-z,pack-relative-relocs"] {
        sandbox.tool(&format!("clang-22 {flags} -shared host.o -o libhost.so"));
        sandbox.tool("clang-22 -fuse-ld=lld main.o -L. -lhost -o program");
        sandbox.write("libhost.so", grown(&sandbox.read("libhost.so"), 0, 9000));
        sandbox.tool("env LD_LIBRARY_PATH=. ./program");
    }
}

#[test]
#[ignore = "needs gcc and LLVM 22"]
fn a_host_is_refused_if_something_could_not_follow() {
    let both = &["first", "second"][..];
    let code = ".text\nlea second(%rip), %rax";
    let array = ".section .rodata\n.p2align 12\n.zero 4096\nend:\n.data\n.quad end";
    let note = ".section .note.own,\"a\",@note\n.long 0, 0, 1\n.text\nret";
    let thread_local =
        ".section .tbss,\"awT\",@nobits\n.zero 4100\nv: .zero 4\n.text\nmov v@gottpoff(%rip), %rax";
    let sandbox = Sandbox::with(&[]);
    for (registered, rest, flags, cause) in [
        (&["first"][..], "", "-shared", Some("no record")),
        (&["first"], "", "-r", Some("no record")),
        (&["second"], "", "-shared", Some("no record")),
        // The first bundle of an object file stays where it is.
        (&["second"], "", "-r", None),
        (both, ".data\n.quad second + 8", "-shared", Some("this reference")),
        (both, code, "-r", Some("this reference")),
        (both, code, "-shared --emit-relocs", Some("this reference")),
        (both, array, "-shared", Some("this reference")),
        (
            both,
            "",
            "-shared --pack-dyn-relocs=android --apply-dynamic-relocs",
            Some("this reference"),
        ),
        (both, note, "-shared", Some("`.note.own` cannot move")),
        (both, thread_local, "-shared", None),
    ] {
        assemble_host(&sandbox, registered, rest);
        sandbox.tool(&format!("ld.lld-22 {flags} host.o -o in"));
        sandbox.write("new", [fixture("hsa/mix-gfx1030.co"), noise(9000)].concat());
        println!("{registered:?} {rest} {flags}");
        let ran = sandbox.run("replace in --object 0 --with new -o out");
        match cause {
            Some(cause) => drop(ran.fails(1, cause).fails(1, "link the host again")),
            None => drop(ran.ok()),
        }
    }
}

#[test]
fn pruning_a_grown_library_leaves_its_program_headers_in_place() {
    let has_moved_headers = |file: &[u8]| {
        let keep = ["gfx906".parse().unwrap()];
        amdpatch::prune(&Program::parse(file).unwrap(), &keep).unwrap().has_moved_headers()
    };
    let file = fixture("hip/libtwo.so");
    assert!(has_moved_headers(&file) && !has_moved_headers(&grown(&file, 0, 9000)));
}

/// The offsets of a file's bytes that are in no bundle, and are not deep in padding.
fn offsets_of_tables(file: &[u8]) -> Vec<usize> {
    let mut offsets = Vec::from_iter(0..file.len());
    for bundle in Program::parse(file).unwrap().bundles() {
        let start = bundle.offset().get() as usize;
        offsets.retain(|offset| !(start..start + bundle.size() as usize).contains(offset));
    }
    offsets
        .retain(|&offset| file[offset.saturating_sub(16)..=offset].iter().any(|&byte| byte != 0));
    offsets
}

#[test]
fn a_damaged_host_is_refused_or_grows_into_one_that_reads() {
    let library = fixture("hip/libtwo.so");
    let archive = fixture("hip/libtwo.a");
    for file in [
        grown(&library, 0, 9000),
        library,
        crate::archives::members(&archive)[1].1.to_vec(),
        fixture("hip/two.dll"),
        fixture("hip/first.obj"),
    ] {
        let new = [objects(&file).swap_remove(0).1, noise(5000)].concat();
        // A step of 5 reaches each byte of a header in one or another of the headers.
        for offset in offsets_of_tables(&file).into_iter().step_by(5) {
            let value = [0, 0xff, file[offset] ^ 0x10][offset % 3];
            if let Ok(output) = replaced(&with_bytes_at(&file, offset, &[value]), 0, &new) {
                let first = Program::parse(&output).unwrap().objects().next().unwrap().unwrap();
                assert!(first.bytes() == new && output.len() < file.len() + 30_000, "{offset}");
            }
        }
    }
}
