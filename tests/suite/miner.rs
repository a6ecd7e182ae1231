//! Running the SHA-256 fixtures, before and after the patch.

use amdpatch::Rules;
use amdpatch_testkit::interpreter::Machine;
use sha2::block_api::compress256;
use sha2::{Digest, Sha256};

use crate::support::*;

pub const GENESIS_NONCE: u32 = 0x1dac_2b7c;
/// The header of Bitcoin's first block, as SHA-256's big-endian words.
const GENESIS: [u32; 20] = [
    0x01000000,
    0,
    0,
    0,
    0,
    0,
    0,
    0,
    0,
    0x3ba3edfd,
    0x7a7b12b2,
    0x7ac72c3e,
    0x67768f61,
    0x7fc81bc3,
    0x888a5132,
    0x3a9fb8aa,
    0x4b1e5e4a,
    0x29ab5f49,
    0xffff001d,
    GENESIS_NONCE,
];
const INPUT: u32 = 0x100;

fn big_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// Runs a kernel whose arguments are an output pointer, an input pointer and a number.
fn run(file: &[u8], gpu: &str, kernel: &str, input: &[u32], number: u32) -> Vec<u32> {
    let mut machine = Machine::new(gpu == "cayman");
    // LLVM puts the arguments after nine words of grid sizes.
    machine.constants[0] = [&[0; 9][..], &[0, 4 * INPUT, number]].concat();
    machine.memory.extend((INPUT..).zip(input.iter().copied()));
    machine.run(&code_of(file, kernel));
    machine.memory.range(..INPUT).map(|(_, &word)| word).collect()
}

#[test]
fn the_digest_is_wrong_before_the_patch_and_right_after() {
    for gpu in ["cypress", "cayman"] {
        let before = fixture(&format!("catalyst/sha256-{gpu}.unpatched.bin"));
        let after = patched(&before, &Rules::bfi_int());
        for message in [&b""[..], b"abc", &[0xa5; 55]] {
            let mut block = [message, &[0x80]].concat();
            block.resize(56, 0);
            block.extend((8 * message.len() as u64).to_be_bytes());
            let words: Vec<u32> =
                block.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word)).collect();
            let digest = |file| big_endian(&run(file, gpu, "digest_block", &words, 0));
            assert_eq!(digest(&after), Sha256::digest(message)[..]);
            assert_eq!(digest(&before).len(), 32);
            assert_ne!(digest(&before), digest(&after));
        }
    }
}

#[test]
fn only_the_patched_miner_finds_the_first_blocks_nonce() {
    assert_eq!(Sha256::digest(Sha256::digest(big_endian(&GENESIS)))[28..], [0; 4]);
    let mut state = [
        0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab,
        0x5be0cd19,
    ];
    compress256(&mut state, &[big_endian(&GENESIS[..16]).try_into().unwrap()]);
    let job = [&state[..], &GENESIS[16..19]].concat();
    for gpu in ["cypress", "cayman"] {
        let before = fixture(&format!("catalyst/sha256-{gpu}.unpatched.bin"));
        let after = patched(&before, &Rules::bfi_int());
        assert_eq!(run(&after, gpu, "search", &job, GENESIS_NONCE), [GENESIS_NONCE]);
        assert!(run(&after, gpu, "search", &job, GENESIS_NONCE + 1).is_empty());
        assert!(run(&before, gpu, "search", &job, GENESIS_NONCE).is_empty());
    }
}
