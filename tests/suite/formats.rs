//! Telling formats apart, and the limits on their tables.

use amdpatch::{ErrorKind, Format, Program, ReadOptions};
use amdpatch_testkit::elf::{SHT_PROGBITS, Symbol, Writer};
use amdpatch_testkit::{bundle, clover};

use crate::support::*;

#[test]
fn the_runtime_of_a_code_object_is_its_format() {
    for (os_abi, format) in
        [(64, Format::Hsa), (65, Format::Pal), (66, Format::Amdgpu), (0, Format::Amdgpu)]
    {
        let file = with_bytes_at(&fixture("hsa/shader-pal.o"), 7, &[os_abi]);
        assert_eq!(Program::parse(&file).unwrap().format(), format);
    }
}

#[test]
fn what_is_no_machine_code_is_called_by_its_name() {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let mut cases = vec![
        (Vec::new(), "is empty"),
        (b"!<thin>\n".into(), "thin archive"),
        (b"BC\xc0\xde".into(), "LLVM bitcode"),
        (words(&[0x0723_0203, 0x10000]), "SPIR-V"),
        (b"kernel void k() {}".into(), "no format"),
        // The start of a big COFF object's header is also an import library's.
        (words(&[0xffff_0000, 0, 0, 0, 0, 0]), "no format"),
    ];
    // Clover has no magic number, so each of these is only nearly a table of its sections.
    for table in [
        [0, 1, 2, 8, 12, 8],
        [1, 1, 7, 8, 12, 8],
        [1, 1, 2, 0, 4, 0],
        [1, 1, 2, 8, 8, 8],
        [1, 1, 2, 8, 12, 9],
    ] {
        cases.push((words(&[&[0], &table[..], &[0; 4]].concat()), "no format"));
    }
    for (file, message) in cases {
        let error = read_error(&file);
        assert!(
            error.kind() == ErrorKind::UnknownFormat && error.to_string().contains(message),
            "{error}"
        );
    }
}

#[test]
fn the_producer_is_the_compiler_and_not_the_linker() {
    for comment in ["\0Linker: LLD\0\0clang 22\0", "clang 22\0Linker: LLD\0"] {
        let mut writer = Writer::new(true);
        writer.section(".comment", SHT_PROGBITS, comment.as_bytes());
        writer.section(".text", SHT_PROGBITS, &[0, 0, 0x81, 0xbf]);
        let file = clover::program(&[("k", 0)], &writer.finish(0, 224, 0x2c), true, 0);
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(object.producer().unwrap().unwrap(), "clang 22");
    }
}

/// The least `name_ratio` at which a file is read, whatever is then found in it.
fn ratio_needed(file: &[u8]) -> u64 {
    let passes = |&ratio: &u64| {
        let mut options = ReadOptions::default();
        options.limits.name_ratio = ratio;
        Program::parse_with(file, &options)
            .err()
            .is_none_or(|error| error.kind() != ErrorKind::LimitExceeded)
    };
    (1..).find(passes).unwrap()
}

#[test]
fn every_table_of_names_is_held_to_the_ratio() {
    let name = "n".repeat(1000).leak();

    let mut writer = Writer::new(true);
    writer.section(name, SHT_PROGBITS, &[]);
    for _ in 0..29 {
        writer.section("", SHT_PROGBITS, &[]);
    }
    let mut sections = writer.finish(0, 62, 0);
    let table = sections.len() - 32 * 64;
    sections[table..].chunks_mut(64).for_each(|header| header[..4].copy_from_slice(&[1, 0, 0, 0]));
    assert_eq!(ratio_needed(&sections), 32_000_u64.div_ceil(1041 + 32 * 64));

    let mut writer = Writer::new(true);
    let symbol = |index| Symbol {
        name: if index == 0 { name.as_bytes().into() } else { Vec::new() },
        section: 1,
        ..Symbol::default()
    };
    writer.symbols(&Vec::from_iter((0..32).map(symbol)));
    let mut symbols = writer.finish(64, 224, 0x2c);
    symbols[64 + 24..]
        .chunks_mut(24)
        .take(32)
        .for_each(|entry| entry[..4].copy_from_slice(&[1, 0, 0, 0]));
    assert_eq!(ratio_needed(&symbols), 32_000_u64.div_ceil(1033 + 32 * 16));

    let mut members =
        bundle::archive(&[&[("/", name.as_bytes())][..], &[("/0", &[][..]); 32]].concat());
    members[8 + 60 + 1000..].chunks_mut(60).for_each(|header| header[2] = b' ');
    assert_eq!(ratio_needed(&members), 32_002_u64.div_ceil(members.len() as u64));
}
