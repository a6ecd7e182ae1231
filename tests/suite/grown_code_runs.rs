//! Code that has been grown, mended or moved computes what it did before: SHA-256, as the sha2 crate has it.

use amdpatch::{Op, Program};
use sha2::{Digest, Sha256};

use crate::support::*;

const ITEMS: u32 = 70;

fn expected() -> Vec<u8> {
    let mut digests = Vec::new();
    for item in 0..ITEMS {
        let mut digest = [0; 32];
        digest[..4].copy_from_slice(&item.to_be_bytes());
        for _ in 0..1 + item % 2 {
            digest = Sha256::digest(digest).into();
        }
        // The kernel stores words, which the digest has in big-endian order.
        digests.extend(digest.chunks(4).flat_map(|word| word.iter().rev()));
    }
    digests
}

fn compile(sandbox: &Sandbox, flags: &str) {
    let source = fixture_path("kernels/chain.cl");
    sandbox
        .tool(&format!("clang-22 -target amdgcn-amd-amdhsa -nogpulib -O2 {flags} {source} -o in"));
}

#[track_caller]
fn assert_computes_digests(sandbox: &Sandbox, file: &str) {
    let output = format!("out:digests:{}", 32 * ITEMS);
    sandbox
        .run(&format!("run {file} --kernel chain --grid {ITEMS} --group 64 {output} u32:1 u32:1"))
        .ok();
    assert!(sandbox.read("digests") == expected());
}

fn far_jumps(file: &[u8]) -> usize {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let all = object.helpers().unwrap().flat_map(|helper| helper.instructions().unwrap());
    all.filter(|instruction| instruction.op() == Some(Op::SSetpcB64)).count()
}

#[test]
#[ignore = "needs LLVM 22"]
fn grown_code_computes_the_same() {
    let machines = [
        "gfx803",
        "gfx906 -c",
        "gfx942",
        "gfx1010",
        "gfx1100",
        "gfx1100 -mwavefrontsize64",
        "gfx1201",
    ];
    for machine in machines {
        let sandbox = Sandbox::with(&[]);
        compile(&sandbox, &format!("-mcpu={machine}"));
        assert_computes_digests(&sandbox, "in");

        // The loop then spans more than a branch can.
        let padding = "; s_nop 0".repeat(64);
        sandbox.run(&format!("patch in -e 'v_alignbit_b32 => $&{padding}' -o far")).ok();
        assert!(far_jumps(&sandbox.read("far")) > far_jumps(&sandbox.read("in")), "{machine}");
        assert_computes_digests(&sandbox, "far");

        let by_shifts = "v_alignbit_b32 $d, $x, $x, 7 => v_lshrrev_b32_e64 %v0, 7, $x; \
                         v_lshlrev_b32_e64 %v1, 25, $x; v_or_b32 $d, %v0, %v1";
        let line = format!("patch in -e '{by_shifts}' --verify --allow-partial -o temporaries");
        let said = sandbox.run(&line).ok();
        assert!(said.contains(" passed, 0 differed, 0 untested"), "{said}");
        assert_computes_digests(&sandbox, "temporaries");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn moved_code_computes_the_same() {
    for (from, to) in [
        ("gfx1030", "gfx1032"),
        ("gfx1030", "gfx1010"),
        ("gfx1100", "gfx1151"),
        ("gfx900", "gfx906"),
    ] {
        let sandbox = Sandbox::with(&[]);
        compile(&sandbox, &format!("-mcpu={from}"));
        sandbox.run(&format!("retarget in --to {to} --accept-unproven -o moved")).ok();
        assert_computes_digests(&sandbox, "moved");
    }
}
