//! Changes to the indexes of a Tensile folder.
#![no_main]

use std::fs;

use amdpatch::install::Install;
use amdpatch::{Port, Verdict};
use amdpatch_fuzz::{Changes, changed};
use amdpatch_testkit::tensile::*;

const CODE: &[u8] = include_bytes!("../../fixtures/hsa/saxpy-gfx1030.co");
const PREFIX: &str = "TensileLibrary_SS_gfx1030";

libfuzzer_sys::fuzz_target!(|input: (u8, Changes)| {
    let with_units = is_all(vec![node("Processor", "gfx1030".into()), node("CUCount", 104.into())]);
    let mut files = [
        (
            "TensileLibrary_lazy_gfx1030.dat",
            lazy_index(&[(with_units, PREFIX), (is_gpu("gfx1030"), PREFIX)]),
        ),
        ("TensileLibrary_SS_gfx1030.dat", solution_index("Kernel", is_gpu("gfx1030"))),
        ("TensileLiteLibrary_lazy_Mapping.dat", mapping(&[PREFIX, "TensileLibrary_SS_gfx90a"])),
        ("hipblasltExtOpLibrary.dat", ext_ops(&["gfx90a", "gfx1030"])),
    ];
    let (_, index) = &mut files[usize::from(input.0) % 4];
    *index = changed(index, &input.1);
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    fs::write(folder.path().join(PREFIX).with_extension("co"), CODE).unwrap();

    // What `retarget` writes is sound: the library is then found on the new GPU, and every index reads.
    let port = Port::to("gfx1036".parse().unwrap());
    let moved = Install::open(folder.path()).unwrap().retarget(port, |file| {
        let mut bytes = Vec::new();
        file.write_to(&mut bytes).unwrap();
        bytes
    });
    if !moved.skipped.is_empty() || moved.libraries[0].verdict != Verdict::Runs {
        return;
    }
    for name in moved.changes.removed {
        fs::remove_file(folder.path().join(name)).unwrap();
    }
    for written in moved.changes.written {
        fs::write(folder.path().join(written.name), written.staged).unwrap();
    }
    let checked = Install::open(folder.path()).unwrap().check(port);
    assert!(checked.skipped.is_empty() && checked.libraries[0].verdict == Verdict::Runs);
});
