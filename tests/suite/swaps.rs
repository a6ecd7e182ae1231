//! Rules that swap TeraScale opcodes: counts, selection, and what the hardware allows.

use amdpatch::{Count, ErrorKind, Plan, Program, Rule, Rules, Selection, Text};
use amdpatch_testkit::catalyst::{CAYMAN, CYPRESS, Device, REDWOOD};
use amdpatch_testkit::terascale::*;

use crate::support::*;

/// Two-source instructions that write these channels, as one group.
fn group(parts: &[(u64, u64)]) -> Vec<u64> {
    let mut words: Vec<_> =
        parts.iter().map(|&(opcode, channel)| op2(opcode, channel, [2, 3])).collect();
    *words.last_mut().unwrap() |= LAST;
    words
}

#[track_caller]
fn refuses(device: Device, clause: &[u64], rule: &str, reason: &str) {
    let error = refused(&with_clause(device, clause), &rules(rule));
    assert_eq!(error.kind(), ErrorKind::Refused);
    assert!(error.to_string().contains(reason), "{error}");
}

#[track_caller]
fn gives(device: Device, clause: &[u64], rule: &str, expected: &[u64]) {
    assert!(patched(&with_clause(device, clause), &rules(rule)) == with_clause(device, expected));
}

#[test]
fn patching_a_fixture_gives_llvms_own_bytes() {
    for (source, sites) in [("sha256", 368), ("variety", 1)] {
        for gpu in ["cypress", "cayman"] {
            let mut file = fixture(&format!("catalyst/{source}-{gpu}.unpatched.bin"));
            assert_eq!(amdpatch::patch(&mut file, &Rules::bfi_int()).unwrap().rewritten(), sites);
            assert!(file == fixture(&format!("catalyst/{source}-{gpu}.bin")));
            assert_eq!(refused(&file, &Rules::bfi_int()).kind(), ErrorKind::NoMatch);
            assert!(patched(&file, &Rules::bfi_int().expect(0..)) == file);
        }
    }
}

#[test]
fn a_predicated_placeholder_is_rewritten() {
    for predicate in [2 << 29, 3 << 29] {
        let word = |opcode| [op3(opcode, 0, [1, 2, 3]) | predicate | LAST];
        gives(CYPRESS, &word(BYTE_ALIGN_INT), "byte_align_int=>Bfi_Int", &word(BFI_INT));
    }
}

#[test]
fn counts_are_taken_after_selection() {
    let file = fixture("catalyst/sha256-cypress.unpatched.bin");
    let only = |glob: &str| Rules::bfi_int().select(Selection::all().kernel(glob));
    let after = patched(&file, &only("d?gest*").expect(120..=128));
    assert!(code_of(&after, "search") == code_of(&file, "search"));
    assert!(
        code_of(&after, "digest_block")
            == code_of(&fixture("catalyst/sha256-cypress.bin"), "digest_block")
    );
    assert_eq!(refused(&file, &only("digest*").expect(368)).kind(), ErrorKind::WrongCount);
    assert_eq!(refused(&file, &Rules::bfi_int().expect(0..=367)).kind(), ErrorKind::WrongCount);
    assert!(refused(&file, &only("digest")).to_string().contains("no kernels named `digest`"));
}

#[test]
fn a_vector_opcode_is_refused_in_the_trans_slot() {
    let pair = |opcode, channel| [op2(ADD, 0, [2, 3]), op3(opcode, channel, [1, 2, 3]) | LAST];
    refuses(CYPRESS, &pair(MULADD, 0), "MULADD => BFI_INT", "only in slots x, y, z and w");
    gives(CYPRESS, &pair(MULADD, 1), "MULADD => BFI_INT", &pair(BFI_INT, 1));
}

#[test]
fn an_instruction_stays_in_its_slot() {
    refuses(CYPRESS, &group(&[(ADD_INT, 0)]), "ADD_INT => MULLO_INT", "only in slot t");
    refuses(
        CYPRESS,
        &group(&[(MULLO_INT, 0)]),
        "MULLO_INT => ADD_INT",
        "would run in slot x instead of slot t",
    );
    let with_sum = group(&[(ADD, 0), (ADD_INT, 0)]);
    let with_product = group(&[(ADD, 0), (MULLO_INT, 0)]);
    gives(CYPRESS, &with_sum, "ADD_INT => MULLO_INT", &with_product);
    gives(CYPRESS, &with_product, "MULLO_INT => ADD_INT", &with_sum);
}

#[test]
fn an_opcode_that_spans_slots_needs_all_of_them() {
    let in_slots =
        |opcode, count| group(&(0..count).map(|channel| (opcode, channel)).collect::<Vec<_>>());
    refuses(CAYMAN, &in_slots(ADD_INT, 3), "ADD_INT => MULLO_INT", "must fill slots x, y, z and w");
    gives(CAYMAN, &in_slots(ADD_INT, 4), "ADD_INT => MULLO_INT", &in_slots(MULLO_INT, 4));
    refuses(CAYMAN, &in_slots(MOV, 2), "MOV => SIN", "must fill slots x, y and z");
    gives(CAYMAN, &in_slots(MOV, 3), "MOV => SIN", &in_slots(0x8d, 3));
    refuses(CAYMAN, &in_slots(0xcb, 3), "ADD_64 => MIN_64", "or z and w");
    gives(CAYMAN, &in_slots(0xcb, 2), "ADD_64 => MIN_64", &in_slots(0xbc, 2));
    refuses(CAYMAN, &in_slots(MOV, 3), "MOV => ADD_PREV", "only in slots x and y");
    gives(CAYMAN, &in_slots(MOV, 2), "MOV => ADD_PREV", &in_slots(0xd3, 2));
}

#[test]
fn the_gpu_must_have_the_new_opcode() {
    let word = |opcode| [op3(opcode, 0, [1, 2, 3]) | LAST];
    refuses(REDWOOD, &word(MULADD), "MULADD => FMA", "redwood has no FMA");
    gives(CYPRESS, &word(MULADD), "MULADD => FMA", &word(7));
    refuses(CYPRESS, &word(MULADD), "MULADD => MULADD_INT24", "cypress has no");
    gives(CAYMAN, &word(MULADD), "MULADD => MULADD_INT24", &word(8));
}

#[test]
fn a_predicate_update_is_not_dropped() {
    let word = |opcode| [op2(opcode, 0, [1, 2]) | 1 << 35 | LAST];
    refuses(CYPRESS, &word(0x42), "PRED_SETE_INT => ADD_INT", "updates the predicate");
    gives(CYPRESS, &word(0x42), "PRED_SETE_INT => PRED_SETNE_INT", &word(0x45));
}

#[test]
fn one_refused_site_stops_the_rest_unless_partial_is_allowed() {
    let clause = |first| group(&[(ADD_INT, 0), (first, 0)]);
    let file = with_clause(CYPRESS, &clause(ADD_INT));
    let rules = rules("ADD_INT => MULLO_INT");
    let plan = Plan::survey(&Program::parse(&file).unwrap(), &rules).unwrap();
    assert_eq!((plan.report().rewritten(), plan.report().refused()), (1, 1));
    let mut output = Vec::new();
    assert_eq!(
        (plan.write_to(&mut output).unwrap_err().kind(), output.len()),
        (ErrorKind::Refused, 0)
    );
    let partial = rules.allow_partial(true);
    assert!(patched(&file, &partial) == with_clause(CYPRESS, &clause(MULLO_INT)));
    assert_eq!(
        refused(&with_clause(CYPRESS, &group(&[(ADD_INT, 0)])), &partial).kind(),
        ErrorKind::Refused
    );
}

#[test]
fn rules_see_the_original_code_and_may_not_share_an_instruction() {
    let both = |texts: [&str; 2]| texts.iter().map(|text| text.parse().unwrap()).collect::<Rules>();
    let file = with_clause(CYPRESS, &group(&[(ADD, 0), (ADD_INT, 1)]));
    assert!(
        patched(&file, &both(["ADD => ADD_INT", "ADD_INT => ADD"]))
            == with_clause(CYPRESS, &group(&[(ADD_INT, 0), (ADD, 1)]))
    );
    assert!(refused(&file, &both(["ADD => MUL", "ADD => MAX"])).to_string().contains("both claim"));
    assert_eq!(refused(&file, &Rules::default()).kind(), ErrorKind::InvalidRule);
}

#[test]
fn a_rule_that_can_never_work_is_rejected() {
    for (rule, message) in [
        ("BYTE_ALIGN_INT => ADD_INT", "reads 3 32-bit sources"),
        ("ADD => ADD_64", "64-bit"),
        ("MOV => MOVA_INT", "index register"),
        ("LDS_ADD => LDS_ADD_RET", "LDS queue"),
        ("BYTE_ALIGN => BFI_INT", "is no instruction of any GPU"),
        ("BYTE_ALIGN_INT => BFI_IMT", "did you mean BFI_INT?"),
        ("BFI_INT", "=>"),
    ] {
        let error = rule.parse::<Rule>().unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidRule && error.to_string().contains(message),
            "{error}"
        );
    }
}

#[test]
fn counts_and_globs_parse_as_documented() {
    for (text, inside, outside) in
        [("236", 236, 235), ("64..128", 128, 129), ("1..", 1, 0), (" ..2", 0, 3)]
    {
        let count: Count = text.parse().unwrap();
        assert!(count.contains(inside) && !count.contains(outside), "{text}");
    }
    assert!(["", "..", "5..2", "-1", "many"].iter().all(|text| text.parse::<Count>().is_err()));
    for (glob, name, matches) in [
        ("a*b", "aXbXb", true),
        ("a*b", "aXbX", false),
        ("*", "", true),
        ("?", "", false),
        ("*a*a", "aa", true),
        ("a", "A", false),
    ] {
        assert_eq!(
            Selection::all().kernel(glob).has_kernel(Text::new(name.as_bytes())),
            matches,
            "{glob} {name}"
        );
    }
}

#[test]
fn sources_that_share_a_read_are_not_reordered() {
    let rotate = "BYTE_ALIGN_INT $d, $a, $b, $c => BFI_INT $d, $c, $a, $b";
    let shared = [op3(BYTE_ALIGN_INT, 0, [2, 2, 3]) | LAST];
    refuses(CYPRESS, &shared, rotate, "no bank swizzle");
    gives(CYPRESS, &shared, "BYTE_ALIGN_INT => BFI_INT", &[op3(BFI_INT, 0, [2, 2, 3]) | LAST]);
}

#[test]
fn the_sources_of_an_lds_instruction_are_not_reordered() {
    // Opcode 17 is LDS_IDX_OP, and the LDS_OP at bit 53 is 15 for LDS_WRITE2.
    let write = [op3(17, 0, [2, 3, 4]) | 15 << 53 | LAST];
    refuses(CYPRESS, &write, "LDS_WRITE2 $a, $b, $c => LDS_WRITE2 $a, $c, $b", "keeps its offset");
    patched(&with_clause(CYPRESS, &write), &rules("LDS_WRITE2 => LDS_MSKOR"));
}

#[test]
fn the_first_source_of_an_lds_instruction_is_no_destination() {
    let write = [op3(17, 0, [2, 3, 4]) | 15 << 53 | LAST];
    refuses(CYPRESS, &write, "LDS_WRITE2 $a, $b, $c => LDS_WRITE2 $b, $a, $c", "keeps its offset");
    let error = "LDS_ADD $a, $b => LDS_SUB $b, $b".parse::<Rule>().unwrap_err().to_string();
    assert!(error.contains("keeps its sources") && !error.contains("destination"), "{error}");
    patched(&with_clause(CYPRESS, &write), &rules("LDS_WRITE2 $a, $b, $c => LDS_MSKOR $a, $b, $c"));
}
