//! Libraries, objects and archives that hold bundles.

use amdpatch::{ErrorKind, Program, Rules};
use amdpatch_testkit::bundle;
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};

use crate::support::*;

pub const HOSTS: [(&str, &str, usize); 5] = [
    ("libtwo.so", "elf", 2),
    ("libtwo-compressed.so", "elf", 2),
    ("libtwo.a", "archive", 2),
    ("two.dll", "pe", 2),
    ("first.obj", "coff", 1),
];

#[test]
fn every_host_gives_its_objects_and_kernels() {
    for (name, format, units) in HOSTS {
        let file = fixture(&format!("hip/{name}"));
        let sandbox = Sandbox::with(&[("in", &file)]);
        let report = sandbox.run("inspect in --json").json();
        assert_eq!(report["format"], format);
        assert_eq!(
            targets(&file),
            vec![["gfx1030", "gfx11-generic", "gfx906:xnack+", "gfx906:xnack-"]; units].concat()
        );
        let kernel = &report["objects"][0]["kernels"][0];
        assert_eq!(kernel["demangled"], "demo::first(unsigned int*, int)");
        assert_eq!(
            sandbox.run("inspect in --kernel demo::first* --json").json()["objects"]
                .as_array()
                .unwrap()
                .len(),
            4
        );
        assert_eq!(kernel["offset"].is_null(), name != "libtwo.so");
        assert_eq!(sandbox.run("inspect in --json --threads 1").json(), report);
    }
}

#[test]
fn no_edit_means_identical_bytes_in_every_format() {
    for folder in ["catalyst", "hip", "hsa"] {
        for entry in std::fs::read_dir(fixture_path(folder))
            .unwrap()
            .flatten()
            .filter(|entry| entry.path().extension().unwrap() != "txt")
        {
            let file = std::fs::read(entry.path()).unwrap();
            assert!(
                patched(
                    &file,
                    &rules("BFE_INT => BFE_UINT")
                        .expect(0..)
                        .select(amdpatch::Selection::all().kernel("none"))
                ) == file
            );
            let all = targets(&file);
            assert!(
                pruned(&file, &all.iter().map(String::as_str).collect::<Vec<_>>()).unwrap() == file,
                "{entry:?}"
            );
        }
    }
    assert_eq!(
        refused(&fixture("hip/libtwo.so"), &Rules::bfi_int()).kind(),
        ErrorKind::WrongTarget
    );
}

#[test]
fn prune_keeps_what_the_runtime_would_choose() {
    let cases: [(&[&str], &[&str]); 4] = [
        (&["gfx906"], &["gfx906:xnack+", "gfx906:xnack-"]),
        (&["gfx906:sramecc+:xnack-"], &["gfx906:xnack-"]),
        (&["gfx1102"], &["gfx11-generic"]),
        (&["gfx1151", "gfx1030"], &["gfx1030", "gfx11-generic"]),
    ];
    for (name, ..) in HOSTS {
        let file = fixture(&format!("hip/{name}"));
        for (keep, kept) in cases {
            let expected: Vec<_> = objects(&file)
                .into_iter()
                .filter(|(target, _)| kept.contains(&&**target))
                .collect();
            assert!(objects(&pruned(&file, keep).unwrap()) == expected, "{name} {keep:?}");
        }
        let error = pruned(&file, &["gfx1030", "gfx1031"]).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Refused && error.to_string().contains("nothing for gfx1031")
        );
    }
    let own = fixture("hsa/mix-gfx1201.co");
    let generic = with_bytes_at(&fixture("hsa/mix-gfx1201.co"), 48, &[0x59]);
    let both = bundle::plain(&[("gfx12-generic", &generic), ("gfx1201", &own)], 8);
    assert_eq!(targets(&pruned(&both, &["gfx1201"]).unwrap()), ["gfx1201"]);
}

#[test]
fn a_dll_keeps_its_length_and_says_so() {
    let file = fixture("hip/two.dll");
    let optional_header = position(&file, b"PE\0\0") + 24;
    let signed = with_bytes_at(&file, optional_header + 148, &[8]);
    let sandbox = Sandbox::with(&[("in", &file), ("signed", &signed)]);
    let ran = sandbox.run("prune in --keep gfx1030 -o out");
    assert!(ran.stderr.is_empty() && ran.ok().contains("keeps its length"));
    assert!(
        sandbox
            .run("prune signed --keep gfx1030 -o out2")
            .stderr
            .contains("signature no longer holds")
    );

    // The sum gives lld's value for the input, so it is the right one for the output.
    for file in [file.clone(), sandbox.read("out")] {
        let words = with_bytes_at(&file, optional_header + 64, &[0; 4]);
        let sum = words
            .chunks(2)
            .map(|word| u32::from(word[0]) | u32::from(word[1]) << 8)
            .fold(0, |sum, word| (sum + word) % 0xffff);
        assert_eq!(file[optional_header + 64..][..4], (sum + file.len() as u32).to_le_bytes());
    }
    assert_eq!(sandbox.read("out").len(), file.len());
    let bundles = |file: &[u8]| -> u64 {
        Program::parse(file).unwrap().bundles().map(|bundle| bundle.size()).sum()
    };
    assert_eq!(
        sandbox.run("prune in --keep gfx1030 -o out --json").json()["zeroed"],
        bundles(&file) - bundles(&sandbox.read("out"))
    );
}

#[test]
fn a_file_with_no_amd_code_says_what_it_has() {
    let elf_of = |section, data: &[u8]| {
        let mut writer = Writer::new(true);
        writer.section(section, SHT_PROGBITS, data);
        writer.finish(0, 62, 0)
    };
    let elf_with = |section| elf_of(section, b"BC\xc0\xde");
    let bitcode = bundle::plain(&[("gfx900", b"BC\xc0\xde")], 1);
    let cases = [
        (elf_with(".rodata"), "no GPU code: it has no `.hip_fatbin`"),
        (bundle::host(&[0; 99]), "is empty"),
        (elf_with(".nv_fatbin"), "NVIDIA"),
        (Writer::new(true).finish(51, 190, 0), "NVIDIA"),
        (b"//\r\n// by NVVM\r\n\r\n.version 8.0".to_vec(), "NVIDIA"),
        (
            bundle::archive(&[("a.o", &elf_with(".text")), ("b.txt", b"text")]),
            "no GPU code in any member",
        ),
        (bundle::archive(&[("a.o", &elf_with(".nv_fatbin"))]), "NVIDIA"),
        (bundle::plain(&[("gfx900", b"BC\xc0\xde")], 1), "no AMD machine code, only LLVM bitcode"),
        (with_bytes_at(&bitcode, position(&bitcode, b"-amdgcn"), b"-nvptx6"), "only NVIDIA"),
        (elf_of(".rodata", &fixture("hsa/mix-v5.co")), "1 code object embedded as data"),
        (elf_of("__CLANG_OFFLOAD_BUNDLE__sycl-spir64", b"\x03\x02\x23\x07"), "another vendor's"),
        (elf_with("__CLANG_OFFLOAD_BUNDLE__hip"), "input for a linker"),
    ];
    for (file, message) in cases {
        let error = read_error(&file);
        assert!(
            error.kind() == ErrorKind::NoGpuCode && error.to_string().contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_cut_file_is_an_error_and_never_a_shorter_list() {
    for (name, ..) in HOSTS.into_iter().filter(|(_, format, _)| *format == "elf") {
        let file = fixture(&format!("hip/{name}"));
        assert!((0..file.len()).step_by(97).all(|length| Program::parse(&file[..length]).is_err()));
    }
    let archive = fixture("hip/libtwo.a");
    assert_eq!(read_error(&archive[..archive.len() - 9]).kind(), ErrorKind::Malformed);
}

#[test]
#[ignore = "needs GNU objcopy"]
fn a_big_coff_object_is_read() {
    let sandbox = Sandbox::with(&[("in", &fixture("hip/first.obj"))]);
    sandbox.tool("objcopy -O pe-bigobj-x86-64 in out");
    assert!(sandbox.read("out").starts_with(&[0, 0, 0xff, 0xff]));
    assert!(objects(&sandbox.read("out")) == objects(&sandbox.read("in")));
}

#[test]
fn the_bundles_that_do_not_change_are_carried_over() {
    let [one, other] = ["gfx1030", "gfx1201"].map(|gpu| fixture(&format!("hsa/mix-{gpu}.co")));
    let both = bundle::plain(&[("gfx1030", &one), ("gfx1201", &other)], 4096);
    let file = bundle::host(&bundle::run(&[&bundle::plain(&[("gfx1030", &one)], 4096), &both]));
    let output = pruned(&file, &["gfx1030"]).unwrap();
    assert!(output.len() < file.len() && objects(&output) == objects(&file)[..2]);
}
