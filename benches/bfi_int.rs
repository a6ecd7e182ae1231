//! The BFI_INT patch beside a blind scan of the kind that the old miners use.
//!
//! AMDPATCH_BENCH_FILE names another unpatched Catalyst file to use instead of the fixture.

use std::hint::black_box;

use amdpatch::{Program, Rules};
use amdpatch_testkit::catalyst::{self, Kernel, Layout};
use amdpatch_testkit::terascale::{BFI_INT, BYTE_ALIGN_INT, OP3_MASK};
use criterion::{BatchSize, Criterion, criterion_group, criterion_main};

/// The fixture's miner, after as much LLVM IR and AMD IL as a driver puts before a real one.
fn miner() -> Vec<u8> {
    let fixture = include_bytes!("../fixtures/catalyst/sha256-cypress.unpatched.bin");
    let object = Program::parse(fixture).unwrap().objects().next().unwrap().unwrap();
    let code = object.kernels().unwrap().find(|kernel| kernel.name() == "search").unwrap().code();
    let filler = |length: usize| code.iter().copied().cycle().take(length).collect();
    let layout = Layout { filler: filler(165_000), il: Some(filler(180_000)), ..Layout::default() };
    catalyst::program(catalyst::CYPRESS, &[Kernel::new("search", code)], &layout)
}

/// Searches for the second ".text", then tests every word against a mask. The old miners then read
/// the code's place from a fixed offset; here it is given, so that the scan works on any file.
fn blind_scan(file: &mut [u8], code: std::ops::Range<usize>) -> usize {
    black_box(memchr::memmem::find_iter(file, ".text").nth(1));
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

fn bench(criterion: &mut Criterion) {
    let file = std::env::var_os("AMDPATCH_BENCH_FILE")
        .map_or_else(miner, |path| std::fs::read(path).unwrap());
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let start = kernel.offset().unwrap().get() as usize;
    let code = start..start + kernel.code().len();

    let mut group = criterion.benchmark_group("bfi_int");
    group.bench_function("amdpatch", |bencher| {
        let patch =
            |file: &mut Vec<u8>| amdpatch::patch(file, &Rules::bfi_int()).unwrap().rewritten();
        bencher.iter_batched_ref(|| file.clone(), patch, BatchSize::PerIteration);
    });
    group.bench_function("blind_scan", |bencher| {
        bencher.iter_batched_ref(
            || file.clone(),
            |file| blind_scan(file, code.clone()),
            BatchSize::PerIteration,
        );
    });
    group.bench_function("parse", |bencher| {
        bencher.iter(|| Program::parse(black_box(&file)).unwrap())
    });
    group.bench_function("decode", |bencher| {
        bencher.iter(|| kernel.instructions().unwrap().count())
    });
    group.finish();
}

criterion_group!(benches, bench);
criterion_main!(benches);
