//! Changes to a wheel, and to the RECORD inside it.
#![no_main]

use std::path::Component;

use amdpatch::install::{Opener, Records};
use amdpatch_fuzz::{Changes, changed};
use amdpatch_testkit::{bundle, wheel};

const GFX1030: &[u8] = include_bytes!("../../fixtures/hsa/mix-stripped.co");
const GFX906: &[u8] = include_bytes!("../../fixtures/hsa/mix-v5.co");
const RECORD: &[u8] = b"a/fat,sha256=x,1\r\n\"a/k_gfx906.co\",,\r\n../a/./k_gfx1030.co,,\r\n";

libfuzzer_sys::fuzz_target!(|input: (Changes, Changes, Changes)| {
    let (in_record, anywhere, near_end) = input;
    let members = [
        ("a/fat", &bundle::plain(&[("gfx1030", GFX1030), ("gfx906", GFX906)], 8)[..]),
        ("a/k_gfx1030.co", GFX1030),
        ("a/k_gfx906.co", GFX906),
        ("a-1.dist-info/RECORD", &changed(RECORD, &in_record)),
    ];
    let mut bytes = changed(&wheel::archive(&members), &anywhere);
    // The table of members is the last few hundred bytes.
    let table = bytes.split_off(bytes.len() - 270);
    bytes.extend(changed(&table, &near_end));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();

    let opener = Opener::default().reading(amdpatch_fuzz::small_limits());
    let Ok(install) = opener.clone().open(file.path()) else { return };
    for entry in install.entries() {
        assert!(entry.name.components().all(|part| matches!(part, Component::Normal(_))));
    }
    let Ok(pruning) = install.prune(&["gfx1030".parse().unwrap()], |new| install.pack(new)) else {
        return;
    };
    let Ok(mut changes) = pruning.changes.transpose() else { return };
    let records = install.mend_records(&changes, Records::Inside, |new| install.pack(new).unwrap());
    changes.written.extend(records.unwrap());
    let expected = install.entries().len() - changes.removed.len();

    let file = tempfile::NamedTempFile::new().unwrap();
    if install.write_wheel(changes, &file).is_ok() {
        assert_eq!(
            opener.open(file.path()).expect("the output does not read").entries().len(),
            expected
        );
    }
});
