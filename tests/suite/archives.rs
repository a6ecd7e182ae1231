//! Static libraries: their names, and their symbol tables once members have moved.

use amdpatch::{ErrorKind, Program};
use amdpatch_testkit::bundle;

use crate::support::*;

/// The offset of each member's header, and its data.
pub fn members(archive: &[u8]) -> Vec<(usize, &[u8])> {
    let mut all = Vec::new();
    let mut at = 8;
    while at < archive.len() {
        let size: usize =
            str::from_utf8(&archive[at + 48..at + 58]).unwrap().trim().parse().unwrap();
        all.push((at, &archive[at + 60..][..size]));
        at += 60 + size.next_multiple_of(2);
    }
    assert_eq!(at, archive.len());
    all
}

fn member_names(archive: &[u8]) -> Vec<String> {
    let name = |object: &amdpatch::Object<'_>| Ok(object.member().unwrap().to_string());
    let mut names = Program::parse(archive).unwrap().map_objects(name).unwrap();
    names.dedup();
    names
}

#[test]
fn each_symbol_stays_with_its_member() {
    let owners = |archive: &[u8]| {
        let members = members(archive);
        let mut numbers =
            members[0].1.as_chunks().0.iter().map(|&bytes| u32::from_be_bytes(bytes) as usize);
        let count = numbers.next().unwrap();
        let owner = |offset| members.iter().position(|&(at, _)| at == offset).unwrap();
        numbers.take(count).map(owner).collect::<Vec<_>>()
    };
    let before = fixture("hip/libtwo.a");
    let after = pruned(&before, &["gfx1030"]).unwrap();
    assert!(members(&after)[2].0 < members(&before)[2].0 && owners(&before).contains(&2));
    assert_eq!(owners(&after), owners(&before));
    assert_eq!(member_names(&after), ["first.o", "second.o"]);

    let stale = with_bytes_at(&before, 8 + 60 + 4, &[0, 0, 0, 2]);
    assert!(pruned(&stale, &["gfx1030"]).unwrap_err().to_string().contains("run ranlib"));
}

#[test]
fn a_member_of_odd_length_keeps_its_padding() {
    let object = |extra: usize| [fixture("hsa/mix-v5.co"), vec![1; extra]].concat();
    let archive = |extra| bundle::archive(&[("a", &object(extra)), ("b", b"text")]);
    for (old, new) in [(1, 4), (2, 5), (3, 1)] {
        assert!(replaced(&archive(old), 0, &object(new)).unwrap() == archive(new));
    }
}

#[test]
fn a_damaged_member_is_not_passed_over() {
    let object = fixture("hsa/mix-v5.co");
    let error = read_error(&bundle::archive(&[("a", &object), ("b", &object[..99])]));
    assert!(
        error.kind() == ErrorKind::Malformed && error.to_string().contains("member `b`"),
        "{error}"
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_dialect_is_pruned_to_what_llvm_ar_would_write() {
    let names = ["a-long-name-for-first.o", "second.o"];
    let archive = fixture("hip/libtwo.a");
    for (format, threshold) in [
        ("gnu", ""),
        ("gnu", "SYM64_THRESHOLD=0"),
        ("bsd", ""),
        ("darwin", "SYM64_THRESHOLD=0"),
        ("coff", ""),
    ] {
        let objects = members(&archive);
        let sandbox = Sandbox::with(&[(names[0], objects[1].1), (names[1], objects[2].1)]);
        let written = || {
            sandbox.tool(&format!(
                "env {threshold} llvm-ar-22 --format={format} rcsD out.a {}",
                names.join(" ")
            ));
            let bytes = sandbox.read("out.a");
            std::fs::remove_file(sandbox.path().join("out.a")).unwrap();
            bytes
        };
        let before = written();
        assert_eq!(member_names(&before), names);
        for name in names {
            sandbox.write(name, pruned(&sandbox.read(name), &["gfx1030"]).unwrap());
        }
        assert!(pruned(&before, &["gfx1030"]).unwrap() == written(), "{format} {threshold}");
    }
}

#[test]
fn a_dll_gets_the_same_checksum_in_an_archive() {
    let dll = fixture("hip/two.dll");
    let output = pruned(&bundle::archive(&[("two.dll", &dll)]), &["gfx1030"]).unwrap();
    assert!(members(&output)[0].1 == pruned(&dll, &["gfx1030"]).unwrap());
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_archive_in_a_bundles_entry_is_listed_and_written_back() {
    let bundled = |gpu: &str| {
        let object = |name: &str| {
            crate::llvm::compiled(
                "clang-22",
                &format!("-mcpu={gpu} -c"),
                &format!("void {name}(global int *p) {{ *p = 1; }}"),
            )
        };
        let sandbox = Sandbox::with(&[("a.o", &object("a")), ("b.o", &object("b"))]);
        sandbox.tool("llvm-ar-22 rcsD lib.a a.o b.o");
        bundle::plain(&[(gpu, &sandbox.read("lib.a")), ("gfx906", &fixture("hsa/mix-v5.co"))], 4096)
    };
    let file = bundled("gfx1030");
    let listed = Sandbox::with(&[("in", &file)]).run("inspect in --json").json();
    assert_eq!([0, 1].map(|index| listed["objects"][index]["member"].clone()), ["a.o", "b.o"]);
    assert_eq!(targets(&pruned(&file, &["gfx1030"]).unwrap()), ["gfx1030"; 2]);
    let without = pruned(&file, &["gfx906"]).unwrap();
    assert!(!without.windows(7).any(|bytes| bytes == b"!<arch>"));
    assert!(crate::porting::retargeted(&file, "gfx1031") == bundled("gfx1031"));
    let longer = crate::porting::retargeted(&file, "gfx10-3-generic");
    assert_eq!(targets(&longer)[..2], ["gfx10-3-generic"; 2]);
}
