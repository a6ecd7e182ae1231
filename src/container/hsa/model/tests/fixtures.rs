//! What needs no LLVM: the committed code objects, whole and damaged.

use std::fs;

use goblin::elf::program_header::PT_LOAD;

use super::edit::{LEAD, changed, parse, shifted};
use crate::container::bytes::region::Region;
use crate::container::hsa::contents::read_layout;
use crate::container::{CodeObject, Descriptor, Function, RegisterCounts};
use crate::error::ErrorKind;
use crate::limits::Limits;

const NAMES: [&str; 10] = [
    "mix-gfx1030.co",
    "mix-gfx1030.o",
    "mix-gfx1201.co",
    "mix-gfx90a.co",
    "mix-no-sections.co",
    "mix-stripped.co",
    "mix-v3.co",
    "mix-v4.co",
    "mix-v5.co",
    "mix-v6.co",
];

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("{}/fixtures/hsa/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn functions(object: &[u8]) -> Vec<Function> {
    read_layout(Region::whole(object), None, &Limits::default()).unwrap().functions
}

#[test]
fn no_change_gives_the_same_bytes() {
    for name in NAMES {
        let old = fixture(name);
        assert_eq!(changed(&old, |_, _| Ok(())).unwrap().bytes, old, "{name}");
        // This one takes the whole way through the writer.
        assert_eq!(shifted(&old, 0).unwrap().bytes, old, "{name}");
    }
}

#[test]
fn each_function_is_found_again_after_it_moves() {
    for name in NAMES {
        let old = fixture(name);
        let new = shifted(&old, 0x1100).unwrap().bytes;
        let found = functions(&new);
        assert_eq!(found.len(), functions(&old).len(), "{name}");
        for (before, after) in functions(&old).into_iter().zip(found) {
            assert_eq!(new[after.name], old[before.name], "{name}");
            assert_eq!(new[after.code], old[before.code], "{name}");
            assert_eq!(after.address, before.address + 0x1100, "{name}");
            assert_eq!(after.is_helper, before.is_helper, "{name}");
        }
        for segment in parse(&new).segments().unwrap() {
            if segment.p_type == PT_LOAD {
                assert_eq!(segment.p_offset % 4096, segment.p_vaddr % 4096, "{name}");
            }
        }
    }
}

#[test]
fn code_can_be_filled_in_after_placing() {
    let old = fixture("mix-gfx1030.co");
    let model = CodeObject::read(&old, 0..old.len(), &Limits::default()).unwrap();
    let text = model.code_sections().remove(0);
    // These are llvm-readelf's numbers.
    assert_eq!((text.bytes.clone(), text.address, text.alignment), (0x600..0x940, 0x1600, 256));
    let mut placed = model.place().unwrap();
    placed.code_mut(text.id)[4] ^= 1;
    let mut expected = old.clone();
    expected[0x604] ^= 1;
    assert_eq!(placed.write().unwrap().bytes.to_vec(&old), expected);
}

#[test]
fn only_hsa_objects_of_version_3_or_later_are_read() {
    for name in ["mix-v2.co", "shader-pal.o"] {
        assert_eq!(shifted(&fixture(name), 0).unwrap_err().kind(), ErrorKind::Refused, "{name}");
    }
}

#[test]
fn an_unknown_relocation_is_named_by_its_offset() {
    let mut object = fixture("mix-gfx1030.o");
    let entry = parse(&object).first_named(".rela.rodata").unwrap().unwrap().data.start;
    let r_type = entry + 8;
    object[r_type] = 99;
    let error = shifted(&object, 256).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.offset(), Some((LEAD + entry) as u64));
}

#[test]
fn registers_are_raised_only_if_the_metadata_can_follow() {
    let old = fixture("mix-v5.co");
    let descriptor = functions(&old).iter().find_map(|function| function.descriptor).unwrap();
    let gpu = "gfx906".parse().unwrap();
    let counts = RegisterCounts { vgprs: 130, ..RegisterCounts::default() };
    let result = changed(&old, |model, _| model.raise_registers(LEAD + descriptor, gpu, counts));
    if cfg!(feature = "metadata") {
        let new = result.unwrap().bytes;
        let descriptor = functions(&new).iter().find_map(|function| function.descriptor).unwrap();
        let given = Descriptor::at(&new, descriptor).resources_with(gpu, RegisterCounts::default());
        assert_eq!(given.vgprs, Some(132));
    } else {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Refused);
    }
}

#[test]
fn damage_never_panics() {
    for name in ["mix-gfx1030.o", "mix-gfx90a.co", "mix-no-sections.co"] {
        assert_survives_damage(&fixture(name));
    }
}

/// Changes each byte in turn. Any error will do, and a result must not be much longer than the input.
pub(super) fn assert_survives_damage(sound: &[u8]) {
    for offset in 0..sound.len() {
        for byte in [0, 0xff, sound[offset] ^ 1, sound[offset] ^ 8, sound[offset] ^ 0x80] {
            let mut damaged = sound.to_vec();
            damaged[offset] = byte;
            if let Ok(written) = shifted(&damaged, 260) {
                assert!(written.bytes.len() < 16 << 20, "{byte:#x} at {offset:#x}");
            }
        }
    }
}
