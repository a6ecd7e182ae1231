//! `Op`: one operation under every encoding and every GPU's name for it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use amdpatch::{Instruction, Instructions, Op};

fn parse(gpu: &str, text: &str) -> Instruction {
    Instruction::parse(text, gpu.parse().unwrap(), None).unwrap()
}

fn decode(gpu: &str, bytes: &[u8]) -> Instruction {
    Instructions::new(bytes, gpu.parse().unwrap(), None).unwrap().next().unwrap()
}

fn assert_all_are(op: Op, lines: &[(&str, &str)]) {
    for (gpu, text) in lines {
        assert_eq!(parse(gpu, text).op(), Some(op), "{text} on {gpu}");
    }
}

#[test]
fn an_operation_is_the_same_in_every_encoding() {
    assert_all_are(
        Op::VAddF16,
        &[
            ("gfx900", "v_add_f16_e32 v0, v1, v2"),
            ("gfx900", "v_add_f16_e64 v0, -v1, v2"),
            ("gfx900", "v_add_f16_sdwa v0, v1, v2 dst_sel:WORD_1"),
            ("gfx900", "v_add_f16_dpp v0, v1, v2 row_shl:1"),
            ("gfx1030", "v_add_f16_dpp v0, v1, v2 dpp8:[7,6,5,4,3,2,1,0]"),
            ("gfx1100", "v_add_f16_e64_dpp v0.h, v1.l, v2.l dpp8:[7,6,5,4,3,2,1,0]"),
        ],
    );
    assert_all_are(
        Op::BufferAtomicAdd,
        &[
            ("gfx600", "buffer_atomic_add v0, v[2:3], s[0:3], 0 addr64"),
            ("gfx900", "buffer_atomic_add v0, v2, s[0:3], 0 offen glc"),
            ("gfx1200", "buffer_atomic_add_u32 v0, off, s[0:3], s4"),
        ],
    );
}

#[test]
fn a_mnemonic_that_changed_its_meaning_is_two_operations() {
    assert_all_are(
        Op::VAddCoU32,
        &[
            ("gfx600", "v_add_i32 v0, vcc, v1, v2"),
            ("gfx803", "v_add_u32 v0, vcc, v1, v2"),
            ("gfx900", "v_add_co_u32 v0, vcc, v1, v2"),
        ],
    );
    assert_all_are(
        Op::VAddU32,
        &[("gfx900", "v_add_u32 v0, v1, v2"), ("gfx1030", "v_add_nc_u32 v0, v1, v2")],
    );
    assert_all_are(Op::VAddI32, &[("gfx900", "v_add_i32 v0, v1, v2")]);
    assert_all_are(
        Op::VMadLegacyF16,
        &[("gfx803", "v_mad_f16 v0, v1, v2, v3"), ("gfx900", "v_mad_legacy_f16 v0, v1, v2, v3")],
    );
    assert_all_are(Op::VMadF16, &[("gfx900", "v_mad_f16 v0, v1, v2, v3")]);
}

/// LLVM ties each of these results to a source. It has no disassembler to show that on gfx6 and gfx7.
#[test]
fn a_tied_result_is_read_on_the_oldest_gpus_too() {
    let tied = [
        "v_mac_f32 v0, v1, v2",
        "v_mac_f32_e64 v0, v1, v2",
        "v_writelane_b32 v0, s1, 2",
        "s_addk_i32 s0, 0x1",
        "buffer_atomic_add v0, off, s[0:3], 0 glc",
    ];
    for gpu in ["gfx600", "gfx700", "gfx803"] {
        for text in tied {
            let result = parse(gpu, text).operands().next().unwrap();
            assert!(result.is_read && result.is_written, "{text} on {gpu}");
        }
        assert!(!parse(gpu, "v_mul_f32 v0, v1, v2").operands().next().unwrap().is_read);
    }
}

/// Old mnemonics that llvm-mc takes for an opcode which is another operation.
const FALSE_ALIASES: [&str; 4] = [
    // gfx6 and gfx10 have this beside `v_mul_lo_u32`, with an opcode of its own.
    "v_mul_lo_i32",
    // gfx11's `v_dot4_i32_iu8` and `v_dot8_i32_iu4` are signed only if a modifier says so.
    "v_dot4_i32_i8",
    "v_dot8_i32_i4",
    // It is an alias of the `_1k` operation, whose sources are twice as wide as those of gfx908's.
    "v_mfma_f32_32x32x4bf16",
];

/// A line of tests/gcn.
struct Vector {
    gpu: String,
    bytes: Vec<u8>,
    text: String,
}

impl Vector {
    /// The mnemonic without the suffix of its encoding.
    fn mnemonic(&self) -> &str {
        let mut mnemonic = self.text.split(' ').next().unwrap();
        for suffix in ["_dpp", "_sdwa", "_e32", "_e64"] {
            mnemonic = mnemonic.trim_end_matches(suffix);
        }
        mnemonic
    }
}

/// Those that are no pair, and that llvm-mc assembles with no option.
fn vectors() -> Vec<Vector> {
    let mut vectors = Vec::new();
    for generation in 6..=12 {
        let path = format!("{}/tests/gcn/gfx{generation}.txt", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let fields: Vec<&str> = line.splitn(5, ' ').collect();
            let [gpu, wave, hex, "=", text] = fields[..] else { continue };
            let usual_wave = if generation < 10 { "64" } else { "32" };
            if wave != usual_wave || text.contains("::") {
                continue;
            }
            let starts = (0..hex.len()).step_by(2);
            let bytes = starts.map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
            vectors.push(Vector { gpu: gpu.into(), bytes: bytes.collect(), text: text.into() });
        }
    }
    vectors
}

/// The bytes that llvm-mc makes of each line, or its error.
fn assemble(gpu: &str, lines: &[String]) -> Vec<Result<Vec<u8>, String>> {
    let source = tempfile::NamedTempFile::new().unwrap();
    // llvm-mc prints each label, which tells whose encoding follows.
    let labelled = lines.iter().enumerate().map(|(index, line)| format!("Line{index}: {line}\n"));
    std::fs::write(&source, String::from_iter(labelled)).unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-show-encoding", &format!("-mcpu={gpu}")])
        .arg(source.path())
        .output()
        .unwrap();
    let mut errors = BTreeMap::new();
    for line in String::from_utf8(output.stderr).unwrap().lines() {
        if let Some((place, message)) = line.split_once(": error: ") {
            let number: usize = place.rsplit(':').nth(1).unwrap().parse().unwrap();
            errors.insert(number, message.to_string());
        }
    }
    let listing = String::from_utf8(output.stdout).unwrap();
    let mut results = Vec::new();
    for (number, printed) in (1..).zip(listing.split("Line").skip(1)) {
        // For some modifiers llvm-mc reports an error, but gives the bytes all the same.
        let Some((_, rest)) = printed.split_once("encoding: [") else {
            results.push(Err(errors[&number].clone()));
            continue;
        };
        let (list, _) = rest.split_once(']').unwrap();
        let bytes = list.split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap());
        results.push(Ok(bytes.collect()));
    }
    assert_eq!(results.len(), lines.len());
    results
}

/// The mnemonics among `absent` that llvm-mc knows on this GPU all the same.
fn aliases_among(gpu: &str, absent: Vec<String>) -> Vec<String> {
    let results = assemble(gpu, &absent);
    let mut aliases = Vec::new();
    for (mnemonic, result) in absent.into_iter().zip(results) {
        let is_known = match result {
            Ok(_) => true,
            Err(error) => error.starts_with("too few operands"),
        };
        if is_known && !FALSE_ALIASES.contains(&mnemonic.as_str()) {
            aliases.push(mnemonic);
        }
    }
    aliases
}

/// Each alias is given the operands of the GPU's own instructions of that operation. It must assemble
/// with at least one set of them, and always to that operation.
#[test]
#[ignore = "needs LLVM 22"]
fn a_mnemonic_and_its_alias_in_llvm_mc_are_one_operation() {
    let vectors = vectors();
    let mut ops: BTreeMap<&str, BTreeSet<Op>> = BTreeMap::new();
    for vector in &vectors {
        let op = decode(&vector.gpu, &vector.bytes).op().unwrap();
        ops.entry(vector.mnemonic()).or_default().insert(op);
    }
    for (gpu, least) in [("gfx942", 20), ("gfx1100", 250), ("gfx1200", 300), ("gfx1250", 300)] {
        let mut own: BTreeMap<Op, Vec<&Vector>> = BTreeMap::new();
        let mut absent: BTreeSet<&str> = ops.keys().copied().collect();
        for vector in &vectors {
            let instruction = decode(gpu, &vector.bytes);
            if instruction.to_string() == vector.text {
                own.entry(instruction.op().unwrap()).or_default().push(vector);
                absent.remove(vector.mnemonic());
            }
        }
        let aliases = aliases_among(gpu, absent.into_iter().map(String::from).collect());
        assert!(aliases.len() >= least, "{gpu} has only {} aliases", aliases.len());

        let mut lines = Vec::new();
        let mut expected = Vec::new();
        for alias in &aliases {
            for op in &ops[alias.as_str()] {
                for vector in own.get(op).into_iter().flatten() {
                    let (_, operands) = vector.text.split_once(' ').unwrap_or_default();
                    lines.push(format!("{alias} {operands}"));
                    expected.push((alias, *op));
                }
            }
        }
        let mut unconfirmed = BTreeSet::from_iter(&aliases);
        for ((alias, op), result) in expected.into_iter().zip(assemble(gpu, &lines)) {
            if let Ok(bytes) = result {
                assert_eq!(decode(gpu, &bytes).op(), Some(op), "{alias} on {gpu}");
                unconfirmed.remove(alias);
            }
        }
        assert!(unconfirmed.is_empty(), "on {gpu}, these are other operations: {unconfirmed:?}");
    }
}
