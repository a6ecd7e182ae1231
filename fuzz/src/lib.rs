//! What must hold for every file, whatever its bytes.

use amdpatch::{Object, Port, Program, ReadOptions, Rewritten, Selection, Target};

pub fn parse(file: &[u8]) -> Option<Program<'_>> {
    Program::parse_with(file, &small_limits()).ok()
}

pub fn small_limits() -> ReadOptions {
    let mut options = ReadOptions::default();
    options.limits.inflated_bytes = 1 << 22;
    options.limits.member_bytes = 1 << 22;
    options.limits.total_inflated_bytes = 1 << 24;
    options
}

/// A function's offset leads to its code, its name is safe to show, and no two overlap.
pub fn check_reading(file: &[u8]) {
    let Some(program) = parse(file) else { return };
    for object in program.objects().flatten() {
        let mut end = 0;
        for function in object.select(&Selection::all()).into_iter().flatten() {
            assert!(!function.name().to_string().contains(char::is_control));
            let _ = function.resources();
            if !function.code().is_empty()
                && let Some(offset) = function.offset()
            {
                let offset = offset.get() as usize;
                assert!(offset >= end && file[offset..].starts_with(function.code()));
                end = offset + function.code().len();
            }
        }
    }
}

fn objects(file: &[u8]) -> Option<Vec<(Option<Target>, Vec<u8>)>> {
    parse(file)?
        .map_objects(|object: &Object<'_>| Ok((object.target(), object.bytes().to_vec())))
        .ok()
}

fn reread(output: &Rewritten<'_>) -> Option<Vec<(Option<Target>, Vec<u8>)>> {
    let mut bytes = Vec::new();
    output.write_to(&mut bytes).ok()?;
    assert_eq!(bytes.len() as u64, output.size());
    Some(objects(&bytes).expect("the output does not read"))
}

/// Pruning keeps whole objects, and replacing changes just one.
pub fn check_writing(file: &[u8]) {
    let Some(program) = parse(file) else { return };
    let Some(before) = objects(file) else { return };
    if let Some(Ok(pruned)) = before[0].0.map(|target| amdpatch::prune(&program, &[target]))
        && let Some(after) = reread(pruned.output())
    {
        assert!(after.len() == pruned.kept() && after.iter().all(|object| before.contains(object)));
    }
    if !program.objects().flatten().any(|object| object.entry_id().is_some()) {
        return;
    }
    // The first seldom outgrows its place in a host, and the second always does.
    for extra in [vec![1; 9], noise(5000)] {
        let mut expected = before.clone();
        expected[0].1.extend(extra);
        if let Some(mut after) =
            amdpatch::replace(&program, 0, &expected[0].1).ok().as_ref().and_then(reread)
        {
            // A rebuilt bundle has its objects in the order of its table.
            after.sort();
            expected.sort();
            assert!(after == expected);
        }
    }
}

/// Bytes that do not compress, from a xorshift generator.
fn noise(length: usize) -> Vec<u8> {
    let mut state = 1_u32;
    let mut bytes = Vec::new();
    for _ in 0..length {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        bytes.push(state as u8);
    }
    bytes
}

/// What is retargeted reads again, and has code for the new GPU.
pub fn check_porting(file: &[u8], choice: u8) {
    const GPUS: [&str; 8] = [
        "gfx900",
        "gfx906:xnack+",
        "gfx908",
        "gfx942",
        "gfx9-generic",
        "gfx1010",
        "gfx10-3-generic",
        "gfx1200",
    ];
    let Some(program) = parse(file) else { return };
    let to: Target = GPUS[usize::from(choice) % GPUS.len()].parse().unwrap();
    let kept = usize::from(choice) / GPUS.len() % 3;
    let port = Port::to(to).accept_unproven(true).keep_source(kept == 1).keep_label(kept == 2);
    if let Ok((assessment, output)) = port.retarget(&program)
        && let Some(after) = reread(&output)
        && !assessment.is_present
    {
        assert!(after.iter().any(|(target, _)| target.map(Target::gpu) == Some(to.gpu())));
    }
}

/// Offsets, each with the byte to put there.
pub type Changes = Vec<(u16, u8)>;

/// `file` with some bytes set.
pub fn changed(file: &[u8], changes: &[(u16, u8)]) -> Vec<u8> {
    let mut bytes = file.to_vec();
    changes.iter().for_each(|&(at, value)| bytes[usize::from(at) % file.len()] = value);
    bytes
}

/// One of four code objects, whose first kernel starts with as much of `code` as it has room for.
pub fn object_with_code(choice: u8, code: &[u8]) -> Vec<u8> {
    const OBJECTS: [&[u8]; 4] = [
        include_bytes!("../../fixtures/hsa/mix-v5.co"),
        include_bytes!("../../fixtures/hsa/mix-gfx90a.co"),
        include_bytes!("../../fixtures/hsa/mix-gfx1030.o"),
        include_bytes!("../../fixtures/hsa/mix-gfx1201.co"),
    ];
    let file = OBJECTS[usize::from(choice) % OBJECTS.len()];
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.kernels().unwrap().next().unwrap();
    let mut bytes = file.to_vec();
    let size = code.len().min(kernel.code().len());
    bytes[kernel.offset().unwrap().get() as usize..][..size].copy_from_slice(&code[..size]);
    bytes
}

/// For each object of `object_with_code`, the numbers in `e_flags` of four GPUs whose code it can hold.
const GPUS: [[u8; 4]; 4] = [
    [0x2a, 0x2c, 0x2f, 0x30],
    [0x3f, 0x4c, 0x4f, 0x3f],
    [0x33, 0x35, 0x41, 0x4a],
    [0x41, 0x4a, 0x48, 0x4e],
];
const E_FLAGS: usize = 48;

/// The same, labelled as one of many GPUs. It uses the low four bits of `choice`.
pub fn object_for_any_gpu(choice: u8, code: &[u8]) -> Vec<u8> {
    let mut file = object_with_code(choice, code);
    file[E_FLAGS] = GPUS[usize::from(choice) % 4][usize::from(choice) / 4 % 4];
    file
}
