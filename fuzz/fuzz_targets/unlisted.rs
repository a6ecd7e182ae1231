//! Changes to code outside HIP's section: OpenMP's images, other sections, embedded objects and bare words.
#![no_main]

use amdpatch::{Plan, Program, Rule, Rules};
use amdpatch_fuzz::{Changes, changed};
use amdpatch_testkit::elf::{SHT_PROGBITS, Writer};
use amdpatch_testkit::{bundle, openmp};

const GFX1030: &[u8] = include_bytes!("../../fixtures/hsa/saxpy-gfx1030.co");
const GFX906: &[u8] = include_bytes!("../../fixtures/hsa/mix-v5.co");
const ENTRY: &str = "__CLANG_OFFLOAD_BUNDLE__hipv4-amdgcn-amd-amdhsa--gfx1030";

fn host(choice: u8, changes: &Changes) -> Vec<u8> {
    let plain = bundle::plain(&[("gfx1030", GFX1030)], 8);
    let (name, data) = match choice % 4 {
        0 => (
            ".llvm.offloading",
            [openmp::image("gfx1030", GFX1030), openmp::image("gfx906", GFX906)].concat(),
        ),
        1 => (".kernel", plain),
        2 => (ENTRY, GFX1030.to_vec()),
        _ => (
            ".rodata",
            [b"odd", GFX1030, &bundle::compressed(&plain, 3, bundle::ZSTD), &plain].concat(),
        ),
    };
    let mut writer = Writer::new(true);
    writer.section(name, SHT_PROGBITS, &data);
    let mut file = writer.finish(0, 62, 0);
    // As an object file, it has no pointers to its images, so that they can grow.
    file[16] = 1;
    changed(&file, changes)
}

/// What a scan or a raw reading finds is patched without changing the file's length, and is found again.
fn check_patching(file: &[u8], is_raw: bool) {
    let mut options = amdpatch_fuzz::small_limits();
    options.scans = !is_raw;
    options.is_raw = is_raw;
    options.assume = "gfx1030".parse().ok();
    let count = |file: &[u8]| {
        Some(Program::parse_with(file, &options).ok()?.map_objects(|_| Ok(())).ok()?.len())
    };
    let Ok(program) = Program::parse_with(file, &options) else { return };
    let rule: Rule = "v_fmac_f32 $d, $a, $b => v_add_f32 $d, $a, $b".parse().unwrap();
    let rules = Rules::from(rule).keep_size(true);
    let Ok(plan) = Plan::survey(&program, &rules) else { return };
    let mut output = Vec::new();
    if plan.write_to(&mut output).is_ok() && program.format() != amdpatch::Format::Bundle {
        assert_eq!((output.len(), count(&output)), (file.len(), count(file)));
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Changes)| {
    let (kind, choice, changes) = input;
    let file = host(kind, &changes);
    amdpatch_fuzz::check_reading(&file);
    amdpatch_fuzz::check_writing(&file);
    amdpatch_fuzz::check_porting(&file, choice);
    check_patching(&file, kind >= 248);
});
