//! A patch changes the opcode bits of its sites and nothing else, or fails and changes nothing.
#![no_main]

use amdpatch::Rules;
use amdpatch_testkit::catalyst::{self, CAYMAN, CYPRESS, Kernel, Layout};
use amdpatch_testkit::terascale::{BFI_INT, BYTE_ALIGN_INT};

fn check(before: &[u8]) {
    let mut after = before.to_vec();
    if let Ok(report) = amdpatch::patch(&mut after, &Rules::bfi_int()) {
        assert!(
            amdpatch::patch(&mut after, &Rules::bfi_int().expect(0)).is_ok(),
            "a site was left"
        );
        for site in report.sites() {
            let bytes = after[site.offset().unwrap().get() as usize..].first_chunk_mut().unwrap();
            *bytes = (u64::from_le_bytes(*bytes) ^ (BFI_INT ^ BYTE_ALIGN_INT) << 45).to_le_bytes();
        }
    }
    assert!(after == before);
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    check(data);
    for device in [CYPRESS, CAYMAN] {
        check(&catalyst::program(device, &[Kernel::new("k", data)], &Layout::default()));
    }
});
