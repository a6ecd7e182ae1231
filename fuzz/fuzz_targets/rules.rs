//! Any rule or rule file parses or fails cleanly, and a patch changes no length.
#![no_main]

use amdpatch::{Rule, Rules};

const FILE: &[u8] = b"[[rule]]\ntargets = ['gfx10']\nmatch = '''\ns_waitcnt $w\nv_* $d, -$a, _ clamp\n'''\nreplace = 'v_mov_b32 $d, $a'\nexpect = '0..'\n";
const INLINE: [&[u8]; 3] = [
    b"v_alignbyte_b32 $d, $a, _, $c => v_bfi_b32 $d, $c, $a, 1  ",
    b"s_*; s_add* => s_nop 0; s_branch 1    ",
    b"CNDE_INT $d, $a, $b, $c => BFI_INT $d, $c, $a, $b",
];

libfuzzer_sys::fuzz_target!(|input: (u8, amdpatch_fuzz::Changes)| {
    let seed = INLINE.get(usize::from(input.0) % 4).copied();
    let text = String::from_utf8_lossy(&amdpatch_fuzz::changed(seed.unwrap_or(FILE), &input.1))
        .into_owned();
    let rules = if seed.is_some() {
        text.parse::<Rule>().map(Rules::from)
    } else {
        Rules::from_toml(&text)
    };
    let Ok(rules) = rules else { return };
    for file in [
        &include_bytes!("../../fixtures/hsa/mix-gfx1030.o")[..],
        include_bytes!("../../fixtures/catalyst/variety-cypress.bin"),
    ] {
        let mut output = file.to_vec();
        assert!(amdpatch::patch(&mut output, &rules).is_ok() || output == file);
        assert_eq!(output.len(), file.len());
    }
});
