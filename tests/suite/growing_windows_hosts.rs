//! DLLs, programs and COFF objects whose bundles outgrow their places, against what lld-link makes.
//!
//! Nothing is loaded here. The loader's work is done by hand, on what LLVM's tools print.

use amdpatch::Program;
use amdpatch_testkit::bundle;

use crate::growing_hosts::{bundle_offsets, found_by_search, grown, object_set};
use crate::libraries::{BITSANDBYTES_DLL, unbundled};
use crate::support::*;

/// The numbers that llvm-readobj gives after `key`, in order.
fn numbers(listing: &str, key: &str) -> Vec<u64> {
    let mut found = Vec::new();
    for line in listing.lines() {
        if let Some(value) = line.trim().strip_prefix(&format!("{key}: ")) {
            found.push(match value.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
                None => value.parse().unwrap(),
            });
        }
    }
    found
}

/// The image as it is in memory, at its preferred base. Windows wants no hole between its sections.
fn mapped(file: &[u8], listing: &str) -> Vec<u8> {
    let one = |key| numbers(listing, key)[0] as usize;
    let [addresses, sizes, offsets, raw_sizes] =
        ["VirtualAddress", "VirtualSize", "PointerToRawData", "RawDataSize"]
            .map(|key| numbers(listing, key));
    let mut memory = file[..one("SizeOfHeaders")].to_vec();
    for index in 0..addresses.len() {
        memory.resize(memory.len().next_multiple_of(one("SectionAlignment")), 0);
        assert_eq!(memory.len() as u64, addresses[index]);
        let offset = offsets[index] as usize;
        assert!(offset.is_multiple_of(one("FileAlignment")));
        memory.extend(&file[offset..][..raw_sizes[index] as usize]);
        memory.resize((addresses[index] + sizes[index]) as usize, 0);
    }
    assert_eq!(memory.len().next_multiple_of(one("SectionAlignment")), one("SizeOfImage"));
    memory
}

/// Each record of the image has a pointer to its bundle.
fn assert_registers(sandbox: &Sandbox, name: &str) {
    let file = sandbox.read(name);
    let listing = sandbox.tool(&format!("llvm-readobj-22 --file-headers --sections {name}"));
    let memory = mapped(&file, &listing);
    let records: Vec<_> = memchr::memmem::find_iter(&memory, b"FPIH\x01\0\0\0").collect();
    let program = Program::parse(&file).unwrap();
    assert_eq!(records.len(), program.bundles().count());
    for (record, bundle) in records.into_iter().zip(program.bundles()) {
        let pointer = u64::from_le_bytes(*memory[record + 8..].first_chunk().unwrap());
        let rva = (pointer - numbers(&listing, "ImageBase")[0]) as usize;
        let bytes = &file[bundle.offset().get() as usize..][..bundle.size() as usize];
        assert!(rva.is_multiple_of(4096) && memory[rva..].starts_with(bytes), "{name}");
    }
}

/// The same holds after llvm-strip, and the directories read as they did in the file `in`.
fn assert_grown(sandbox: &Sandbox, name: &str) {
    sandbox.tool(&format!("llvm-strip-22 {name} -o stripped"));
    let directories = |name: &str| {
        let flags = "--coff-basereloc --coff-imports --coff-exports --coff-debug-directory";
        let listing = sandbox.tool(&format!("llvm-readobj-22 {flags} {name}"));
        let is_kept =
            |line: &&str| !line.starts_with("File:") && !line.contains("PointerToRawData");
        listing.lines().filter(is_kept).collect::<Vec<_>>().join("\n")
    };
    for name in [name, "stripped"] {
        assert_registers(sandbox, name);
        assert_eq!(directories(name), directories("in"));
        let debug = sandbox.tool(&format!("llvm-readobj-22 --coff-debug-directory {name}"));
        if debug.contains("CodeView") {
            let offset = numbers(&debug, "PointerToRawData")[0] as usize;
            assert!(sandbox.read(name)[offset..].starts_with(b"RSDS"), "{name}");
        }
    }
}

/// A sandbox with `first.obj`, and `second.obj` with a plain bundle.
fn with_units() -> Sandbox {
    let sandbox = Sandbox::with(&[("first.obj", &fixture("hip/first.obj"))]);
    sandbox.tool(&format!(
        "clang-22 --target=x86_64-pc-windows-msvc -x hip --offload-arch=gfx1030 -nogpulib -nogpuinc -O2 -DUNIT=second -c {} -o second.obj",
        fixture_path("kernels/unit.hip")
    ));
    sandbox
}

/// It warns of the HIP runtime's functions, which are left unresolved.
fn link(sandbox: &Sandbox, arguments: &str) {
    let linked = std::process::Command::new("lld-link-22")
        .args(["/nodefaultlib", "/force:unresolved", "/noimplib", "/timestamp:0", "/release"])
        .args(arguments.split_whitespace())
        .current_dir(sandbox.path())
        .output();
    Ran::from(linked.unwrap()).ok();
}

#[test]
fn a_dll_grows_by_little_more_than_its_bundle() {
    let file = fixture("hip/two.dll");
    let once = grown(&file, 0, 20_000);
    assert!(once.len() < file.len() + 20_000 + 4096);
    let twice = grown(&once, 7, 20_000);
    assert_eq!(found_by_search(&twice), bundle_offsets(&twice));
    assert_eq!(memchr::memmem::find_iter(&twice, b".hip_gap").count(), 1);
}

#[test]
fn a_signature_and_an_overlay_stay_at_the_end() {
    let file = fixture("hip/two.dll");
    let directory = position(&file, b"PE\0\0") + 24 + 144;
    let entry = [file.len() as u32 + 8, 8].map(u32::to_le_bytes).concat();
    let signed = [&with_bytes_at(&file, directory, &entry), &b"overlay signed.."[..]].concat();
    let output = grown(&signed, 0, 9000);
    let offset = u32::from_le_bytes(*output[directory..].first_chunk().unwrap());
    assert_eq!(output[offset as usize - 8..], *b"overlay signed..");
}

#[test]
fn a_dll_is_refused_if_its_bundles_cannot_move() {
    let file = fixture("hip/two.dll");
    let new = [objects(&file).swap_remove(0).1, crate::bundles::noise(9000)].concat();
    let optional_header = position(&file, b"PE\0\0") + 24;
    let after_table = position(&file, b".reloc\0\0") + 40;
    for (damaged, cause) in [
        (with_bytes_at(&file, position(&file, b"FPIH"), b"none"), "no record"),
        (with_bytes_at(&file, optional_header, &[0x0b, 0x01]), "not a 64-bit file"),
        (with_bytes_at(&file, after_table, b"bound"), "no room for one more section"),
    ] {
        let sandbox = Sandbox::with(&[("in", &damaged), ("new", &new)]);
        sandbox.run("replace in --object 0 --with new -o out").fails(1, cause);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_lld_link_makes_grows_and_survives_strip() {
    let sandbox = with_units();
    for flags in [
        "/dll /noentry",
        "/dll /noentry /debug /filealign:4096",
        // The headers have no padding then, and must grow.
        "/dll /noentry /debug /filealign:16",
        "/fixed /subsystem:console /entry:?__device_stub__first@demo@@YAXPEAIH@Z",
    ] {
        println!("{flags}");
        link(&sandbox, &format!("{flags} first.obj second.obj /out:in"));
        let once = grown(&sandbox.read("in"), 0, 9000);
        for output in [grown(&once, 4, 9000), once] {
            sandbox.write("out", output);
            assert_grown(&sandbox, "out");
        }
    }
}

/// A host in assembly, with two bundles, a pointer to the second, and a section of DWARF.
const TWO_BUNDLES: &str = r#"
    .section .hip_fatbin,"dr"
    .p2align 12
    .Lfirst: .incbin "first"
    .p2align 12
    .globl second
    second:
    .Lsecond: .incbin "second"
    .section .hipFatBinSegment,"dr"
    .p2align 3
    .long 0x48495046, 1
    .quad .Lfirst, 0
    .long 0x48495046, 1
    .quad .Lsecond, 0
    .data
    .ascii "pointer:"
    .quad second
    .section .debug_str,"dr"
    .globl text
    text: .asciz "debug text"
"#;

#[test]
#[ignore = "needs LLVM 22"]
fn pointers_exports_and_symbols_follow_their_bundles() {
    let small = bundle::plain(&[("gfx1030", &fixture("hsa/mix-gfx1030.co"))], 8);
    let source = TWO_BUNDLES.as_bytes();
    let sandbox = Sandbox::with(&[("host.s", source), ("first", &small), ("second", &small)]);
    let assembled = || {
        sandbox.tool("llvm-mc-22 -triple=x86_64-windows-msvc -filetype=obj host.s -o host.obj");
        sandbox.read("host.obj")
    };
    let linked = |object: &[u8]| {
        sandbox.write("host.obj", object);
        link(&sandbox, "/dll /noentry /debug:dwarf /export:second,DATA host.obj /out:in");
        sandbox.read("in")
    };
    let object = assembled();
    sandbox.write("first", grown(&small, 0, 9000));
    assert!(linked(&grown(&object, 0, 9000)) == linked(&assembled()));

    let output = grown(&linked(&object), 0, 9000);
    sandbox.write("out", &output);
    sandbox.tool("llvm-strip-22 out -o stripped");
    assert_registers(&sandbox, "stripped");
    let listing = sandbox.tool("llvm-readobj-22 --file-headers --sections out");
    let memory = mapped(&output, &listing);
    let base = numbers(&listing, "ImageBase")[0];
    let second = memchr::memmem::rfind(&memory, b"__CLANG_OFFLOAD_BUNDLE__").unwrap() as u64;
    let text = position(&memory, b"debug text") as u64;
    assert!(
        memory[position(&memory, b"pointer:") + 8..].starts_with(&(base + second).to_le_bytes())
    );
    assert_eq!(numbers(&sandbox.tool("llvm-readobj-22 --coff-exports out"), "RVA"), [second]);
    let symbols = sandbox.tool("llvm-nm-22 out");
    assert!(
        text > second && symbols.contains(&format!("{:x} R second", base + second)),
        "{symbols}"
    );
    assert!(symbols.contains(&format!("{:x} R text", base + text)), "{symbols}");
}

#[test]
#[ignore = "needs GNU objcopy and LLVM 22"]
fn grown_objects_and_archives_link() {
    let sandbox = with_units();
    sandbox.tool("objcopy -O pe-bigobj-x86-64 first.obj big.obj");
    sandbox.tool("llvm-lib-22 first.obj second.obj /out:both.lib");
    let wanted = "/include:?first@demo@@YAXPEAIH@Z /include:?second@demo@@YAXPEAIH@Z";
    for (name, others) in [("first.obj", "second.obj"), ("big.obj", "second.obj"), ("both.lib", "")]
    {
        let output = grown(&sandbox.read(name), 0, 9001);
        sandbox.write(&format!("new-{name}"), &output);
        sandbox.tool(&format!("llvm-readobj-22 --sections --symbols --relocs new-{name}"));
        link(&sandbox, &format!("/dll /noentry {wanted} new-{name} {others} /out:out.dll"));
        assert_registers(&sandbox, "out.dll");
        let mut expected = object_set(&output);
        if !others.is_empty() {
            expected.extend(object_set(&sandbox.read(others)));
        }
        assert!(object_set(&sandbox.read("out.dll")) == expected, "{name}");
    }
    sandbox.tool("llvm-objcopy-22 --dump-section .hip_fatbin=section new-first.obj");
    assert!(unbundled(&sandbox, "section") == object_set(&sandbox.read("new-first.obj")));
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn a_real_dll_grows_and_survives_strip() {
    let file = library(BITSANDBYTES_DLL);
    let sandbox = Sandbox::with(&[("in", &file), ("out", &grown(&file, 0, 1 << 20))]);
    assert_grown(&sandbox, "out");
}
