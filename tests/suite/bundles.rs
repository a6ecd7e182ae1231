//! Offload bundles, plain and compressed.

use amdpatch::{ErrorKind, Program};
use amdpatch_testkit::bundle::{self, ZLIB, ZSTD};
use proptest::prelude::*;

use crate::support::*;

fn object(gpu: &str) -> Vec<u8> {
    fixture(&format!("hsa/mix-{gpu}.co"))
}

fn two() -> Vec<u8> {
    bundle::plain(&[("gfx1030", &object("gfx1030")), ("gfx1201", &object("gfx1201"))], 4096)
}

fn every_packing(plain: &[u8]) -> Vec<Vec<u8>> {
    let packed = (1..=3)
        .flat_map(|version| [ZLIB, ZSTD].map(|method| bundle::compressed(plain, version, method)));
    packed.chain([plain.to_vec()]).collect()
}

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    use sha2::Digest;
    (0_u32..).flat_map(|block| sha2::Sha256::digest(block.to_le_bytes())).take(length).collect()
}

#[test]
fn every_header_gives_the_same_objects_even_in_a_row() {
    let expected =
        [("gfx1030".to_string(), object("gfx1030")), ("gfx1201".to_string(), object("gfx1201"))];
    for one in every_packing(&two()) {
        assert!(objects(&one) == expected);
        for row in
            [bundle::run(&[&one, &one]), one.repeat(2), bundle::host(&bundle::run(&[&one, &one]))]
        {
            assert!(objects(&row) == [&expected[..], &expected].concat());
        }
    }
}

#[test]
fn magic_numbers_inside_data_mean_nothing() {
    let decoy = [object("gfx1030"), vec![0; 4096], two(), b"CCOB\x03\0\x01\0".to_vec()].concat();
    let file =
        bundle::plain(&[("gfx1030", &decoy), ("amdgcnspirv", b"\x03\x02\x23\x07CCOB")], 4096);
    assert_eq!(targets(&bundle::host(&file)), ["gfx1030"]);
}

#[test]
fn a_wrong_header_is_named() {
    let plain = two();
    let packed = bundle::compressed(&two(), 3, ZSTD);
    let size = |size: usize| (size as u64).to_le_bytes();
    let mut cases = vec![
        (with_bytes_at(&packed, 4, &[4]), ErrorKind::Unsupported, "header version 4"),
        (with_bytes_at(&packed, 6, &[2]), ErrorKind::Unsupported, "compression method 2"),
        (with_bytes_at(&packed, 8, &size(packed.len() + 1)), ErrorKind::Malformed, "truncated"),
        (with_bytes_at(&packed, 8, &size(0)), ErrorKind::Malformed, "leaves no data"),
        (with_bytes_at(&packed, 16, &size(1 << 60)), ErrorKind::LimitExceeded, "inflated_bytes"),
        (with_bytes_at(&plain, 24, &size(1 << 40)), ErrorKind::LimitExceeded, "table_entries"),
        (plain[..plain.len() - 1].to_vec(), ErrorKind::Malformed, "gfx1201"),
        (
            with_bytes_at(&plain, position(&plain, b"gfx1030") + 7, &size(4096)),
            ErrorKind::Malformed,
            "overlap",
        ),
        (with_bytes_at(&plain, 4096, &[0; 16]), ErrorKind::Malformed, "neither a code object"),
        (bundle::run(&[&plain, b"junk"]), ErrorKind::Malformed, "`junk` is unknown"),
    ];
    for (method, claimed) in [ZLIB, ZSTD]
        .into_iter()
        .flat_map(|method| [(method, plain.len() - 1), (method, plain.len() + 1)])
    {
        cases.push((
            with_bytes_at(&bundle::compressed(&plain, 3, method), 16, &size(claimed)),
            ErrorKind::Malformed,
            "does not inflate to",
        ));
    }
    for (file, kind, message) in cases {
        let error = read_error(&file);
        assert!(
            error.kind() == kind && error.offset().is_some() && error.to_string().contains(message),
            "{error}"
        );
    }
    let sandbox = Sandbox::with(&[("in", &packed)]);
    sandbox.run("inspect in --limit inflated_bytes=99").fails(2, "past the limit of 99");
}

#[test]
fn a_wrong_hash_stops_extracting_and_rewriting_but_not_reading() {
    let damaged = with_bytes_at(&bundle::compressed(&two(), 3, ZSTD), 24, &[0; 8]);
    let sandbox =
        Sandbox::with(&[("in", &bundle::run(&[&two(), &damaged])), ("new", &object("stripped"))]);
    sandbox.run("inspect in").ok();
    for line in [
        "extract in -o out",
        "prune in --keep gfx1030 -o out",
        "replace in --object 2 --with new -o out",
    ] {
        sandbox.run(line).fails(2, "hash");
    }
    assert_eq!(sandbox.names(), ["in", "new"]);
    sandbox.run("replace in --object 0 --with new -o out").ok();
    assert!(sandbox.read("out").ends_with(&damaged));
}

#[test]
fn extracted_files_have_our_names() {
    let file = bundle::plain(
        &[("../../x\x1b", &fixture("hsa/mix-v5.co")), ("gfx1201", &object("gfx1201"))],
        1,
    );
    let sandbox = Sandbox::with(&[("in", &file)]);
    sandbox.run("extract in -o a/b").ok();
    assert!(sandbox.read("a/b/0-gfx906_sramecc+_xnack-.co") == fixture("hsa/mix-v5.co"));
    assert_eq!(
        sandbox.run("extract in --target gfx12 -o a --json").json()["objects"][0]["file"],
        "1-gfx1201.co"
    );
    sandbox.run("extract in --target gfx900 -o none").fails(1, "for gfx900");
    sandbox.run("extract in -o in").fails(2, "not a folder");
    assert_eq!(sandbox.names(), ["a", "in"]);
}

#[test]
fn a_replacement_must_be_for_the_same_target() {
    let kind = |index, new: &[u8]| replaced(&two(), index, new).unwrap_err().kind();
    assert_eq!(kind(0, &object("gfx1201")), ErrorKind::WrongTarget);
    assert_eq!(kind(0, &two()), ErrorKind::InvalidArgument);
    assert_eq!(kind(0, &fixture("hsa/mix-gfx1030.o")), ErrorKind::InvalidArgument);
    assert_eq!(kind(2, &object("gfx1201")), ErrorKind::InvalidArgument);
    assert_eq!(kind(0, &object("gfx1030")[..900]), ErrorKind::Malformed);
    let [off, on] = [0, 1].map(|index| {
        objects(&fixture("hip/libtwo.so"))
            .into_iter()
            .filter(|(target, _)| target.starts_with("gfx906"))
            .nth(index)
            .unwrap()
            .1
    });
    assert_eq!(replaced(&off, 0, &on).unwrap_err().kind(), ErrorKind::WrongTarget);
}

#[test]
fn a_bundle_is_compressed_harder_until_it_fits_or_is_refused() {
    for method in [ZLIB, ZSTD] {
        let file = bundle::host(&bundle::compressed(&two(), 2, method));
        let fits = [object("gfx1030"), noise(16)].concat();
        let output = replaced(&file, 0, &fits).unwrap();
        assert!(output.len() == file.len() && objects(&output)[0].1 == fits);
        let error = replaced(&file, 0, &[object("gfx1030"), noise(4000)].concat()).unwrap_err();
        // This host has nothing but the section, so it cannot grow.
        assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
    }
}

#[test]
fn pruning_gives_the_bundle_that_clang_would_write() {
    let expected = bundle::plain(&[("gfx1201", &object("gfx1201"))], 4096);
    assert!(
        pruned(&bundle::run(&[&two(), &two()]), &["gfx1201"]).unwrap()
            == bundle::run(&[&expected, &expected])
    );
    let portable =
        bundle::plain(&[("gfx1030", &object("gfx1030")), ("amdgcnspirv", b"SPIR-V")], 4096);
    assert!(
        pruned(&portable, &["gfx900"]).unwrap()
            == bundle::plain(&[("amdgcnspirv", b"SPIR-V")], 4096)
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn replacing_changes_one_object_and_no_other(packing in 0..7_usize, wrapping in 0..3, index in 0..4_usize, extra in 0..9000_usize) {
        let one = every_packing(&two()).swap_remove(packing);
        let run = bundle::run(&[&one, &one]);
        let (file, extra) = match wrapping {
            0 => (run, extra),
            1 => (bundle::archive(&[("odd", b"x"), ("run", &run), ("last", b"y")]), extra),
            _ => (bundle::host(&run), 0),
        };
        let mut expected = objects(&file);
        prop_assert!(replaced(&file, index, &expected[index].1).unwrap() == file);
        expected[index].1[9] = 1;
        expected[index].1.extend(noise(extra));
        let output = replaced(&file, index, &expected[index].1).unwrap();
        prop_assert!(objects(&output) == expected);
        position(&output, &one);
    }
}

#[test]
fn a_bundle_keeps_its_alignment_wherever_it_lies() {
    let [one, other] = ["gfx1030", "gfx1201"].map(object);
    for alignment in [8, 256, 4096] {
        let both = bundle::plain(&[("gfx1030", &one), ("gfx1201", &other)], alignment);
        let kept = bundle::plain(&[("gfx1201", &other)], alignment);
        let output = pruned(&bundle::archive(&[("odd", b"x"), ("in", &both)]), &["gfx1201"]);
        assert!(output.unwrap() == bundle::archive(&[("odd", b"x"), ("in", &kept)]), "{alignment}");
    }
}

#[test]
fn errors_say_where_they_are() {
    let plain = two();
    let packed = bundle::compressed(&two(), 3, ZSTD);
    let offset = |bundle: &[u8], at: usize, new: &[u8]| {
        let file = bundle::run(&[&[0], &with_bytes_at(bundle, at, new)]);
        let file = bundle::archive(&[("in", &[&plain, &file[..]].concat())]);
        let error = pruned(&file, &["gfx1030"]).unwrap_err();
        assert!(
            error.to_string().contains("bundle 1") && !error.to_string().contains("inflated"),
            "{error}"
        );
        error.offset().unwrap() as usize - (8 + 60 + plain.len() + 4096)
    };
    assert_eq!(offset(&packed, 4, &[4]), 4);
    assert_eq!(offset(&packed, 6, &[2]), 6);
    assert_eq!(offset(&packed, 24, &[0; 8]), 24);
    assert_eq!(offset(&plain, 29, &[1]), 24);
    assert_eq!(offset(&plain, 4096 + 8, &[9]), 4096 + 8);
}

#[test]
fn a_wrong_size_is_said_to_be_too_small_or_too_large() {
    let size = two().len();
    for (version, at, method, claimed, message) in [
        (2, 12, ZLIB, size + 1, "it holds less"),
        (2, 12, ZLIB, size - 1, "it holds more"),
        (1, 8, ZLIB, size + 1, "it has another size"),
        (2, 12, ZSTD, size + 1, &format!("it holds {size}")),
    ] {
        let packed = bundle::compressed(&two(), version, method);
        let error = read_error(&with_bytes_at(&packed, at, &(claimed as u32).to_le_bytes()));
        assert!(error.to_string().contains(message), "{error}");
    }
    for (method, name) in [(ZLIB, "zlib"), (ZSTD, "zstd")] {
        let sandbox = Sandbox::with(&[("in", &bundle::compressed(&two(), 2, method))]);
        assert_eq!(sandbox.run("inspect in --json").json()["bundles"][0]["compression"], name);
    }
}

#[test]
fn a_lone_bundle_still_fills_its_section() {
    for version in [2, 3] {
        let packed = bundle::compressed(&two(), version, ZSTD);
        let output = replaced(&bundle::host(&packed), 0, &object("stripped")).unwrap();
        let size = Program::parse(&output).unwrap().bundles().next().unwrap().size();
        assert!(size == packed.len() as u64 && objects(&output)[0].1 == object("stripped"));
    }
}
