//! The BFI_INT patch beside a blind scan of the kind that the old miners use.

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use amdpatch::{Program, Rules};
use amdpatch_testkit::terascale::{BFI_INT, BYTE_ALIGN_INT, OP3_MASK};

use crate::inputs::fetched;
use crate::table::{Peer, Target, print_heading};
use crate::timing::medians;

const TEXT: &[u8] = b".text";

/// Finds the second ".text", then tests every word against a mask. The old miners then read the
/// code's place from a fixed offset; here it is given, so that the scan is right on any file.
fn blind_scan(file: &mut [u8], code: Range<usize>, search: fn(&[u8]) -> Option<usize>) -> usize {
    black_box(search(file));
    let mut sites = 0;
    for bytes in file[code].as_chunks_mut::<8>().0 {
        let word = u64::from_le_bytes(*bytes);
        if word & OP3_MASK == BYTE_ALIGN_INT << 45 {
            *bytes = (word & !OP3_MASK | BFI_INT << 45).to_le_bytes();
            sites += 1;
        }
    }
    sites
}

/// The search that cgminer has.
#[allow(unsafe_code)]
fn with_libc(file: &[u8]) -> Option<usize> {
    unsafe extern "C" {
        fn memmem(haystack: *const u8, size: usize, needle: *const u8, length: usize) -> *const u8;
    }
    let after = |start: usize| {
        let rest = &file[start..];
        // SAFETY: each pointer comes with the length of its slice.
        let found = unsafe { memmem(rest.as_ptr(), rest.len(), TEXT.as_ptr(), TEXT.len()) };
        found.addr().checked_sub(file.as_ptr().addr())
    };
    after(after(0)? + 1)
}

fn with_vectors(file: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(file, TEXT).nth(1)
}

/// The first real poclbm for Evergreen, with its placeholders put back.
fn real_miner() -> Vec<u8> {
    let list = include_str!("../../tests/corpus/samples.jsonl");
    let line =
        list.lines().find(|line| line.contains("poclbm") && line.contains("redwood")).unwrap();
    let sample: serde_json::Value = serde_json::from_str(line).unwrap();
    let path = fetched(&format!("corpus/{}", sample["sha256"].as_str().unwrap()), "corpus");
    let mut file = std::fs::read(path).unwrap();
    amdpatch::patch(
        &mut file,
        &"BFI_INT => BYTE_ALIGN_INT".parse::<amdpatch::Rule>().unwrap().into(),
    )
    .unwrap();
    file
}

pub fn run() {
    let file = real_miner();
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let start = kernel.offset().unwrap().get() as usize;
    let code = start..start + kernel.code().len();
    assert_eq!(with_libc(&file), with_vectors(&file));
    let timed = |work: &dyn Fn(&mut Vec<u8>) -> usize| {
        let mut copy = file.clone();
        let start = Instant::now();
        assert_eq!(work(black_box(&mut copy)), 236);
        start.elapsed().as_secs_f64()
    };
    let [ours, libc, vectors] = medians(
        5001,
        [
            &|| timed(&|file| amdpatch::patch(file, &Rules::bfi_int()).unwrap().rewritten()),
            &|| timed(&|file| blind_scan(file, code.clone(), with_libc)),
            &|| timed(&|file| blind_scan(file, code.clone(), with_vectors)),
        ],
    );
    print_heading();
    let peer = Peer { name: "a blind scan with libc's `memmem`, as in cgminer", seconds: libc };
    peer.print_row("`amdpatch::patch` with `bfi-int`", ours, Target::Ratio(0.5));
    let peer = Peer { name: "that scan with the memchr crate's search", seconds: vectors };
    peer.print_row("The same", ours, Target::Ratio(0.5));
}
