//! Decoding and printing TeraScale.

use amdpatch::{ErrorKind, Instruction, Role, Rules, Slot};
use amdpatch_testkit::catalyst::{CAYMAN, CYPRESS};
use amdpatch_testkit::terascale::*;

use crate::support::*;

fn texts(file: &[u8]) -> Vec<String> {
    instructions(file).iter().map(ToString::to_string).collect()
}

/// A compiler reads PV.x only after a group that used slot x, and PS only after one that used t.
/// Returns how many reads there were.
pub fn check_slots_against_their_readers(instructions: &[Instruction]) -> usize {
    let mut previous = Vec::new();
    let mut current = Vec::new();
    let mut reads = 0;
    for instruction in instructions {
        let Role::Alu { slot, ends_group, .. } = instruction.role() else { continue };
        let names = [
            ("PV.x", Slot::X),
            ("PV.y", Slot::Y),
            ("PV.z", Slot::Z),
            ("PV.w", Slot::W),
            ("PS", Slot::Trans),
        ];
        let text = instruction.to_string();
        for (_, source) in names
            .iter()
            .filter(|(name, _)| text.split([' ', ',', '|', '-']).any(|word| word == *name))
        {
            assert!(previous.contains(source), "{text} follows {previous:?}");
            reads += 1;
        }
        assert!(current.last() < Some(&slot), "{text} is out of order");
        current.push(slot);
        if ends_group {
            previous = std::mem::take(&mut current);
        }
    }
    reads
}

/// LLVM's text for an ALU instruction, in our spelling.
fn respelt(llvm: &str, literals: &[u32]) -> String {
    let (mnemonic, operands) = llvm.split_once(' ').unwrap();
    let mnemonic = match mnemonic {
        "LSHL" | "LSHR" | "ASHR" => format!("{mnemonic}_INT"),
        "MULHI" => "MULHI_UINT".into(),
        other => other.into(),
    };
    let operand = |text: &str| match text {
        _ if text.ends_with("(MASKED)") => "____".into(),
        "0.0" | "0.5" | "1.0" => format!("{text}f"),
        "-1" => "M_1_INT".into(),
        "OQAP" => "QA.pop".into(),
        "T(0 + AR.x).X+" => "R0[AR.x].x".into(),
        _ => {
            let swaps = [("T", "R"), (".X", ".x"), (".Y", ".y"), (".Z", ".z"), (".W", ".w")];
            let text =
                swaps.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
            let with_value = |text: String, (channel, value)| {
                text.replace(&format!("literal.{channel}"), &format!("{value:#010x}"))
            };
            "xyzw".chars().zip(literals).fold(text, with_value)
        }
    };
    let operands = operands.trim_start_matches("* ").split(" BS:").next().unwrap();
    let skipped = usize::from(mnemonic.ends_with("_RET"));
    let operands: Vec<_> =
        operands.trim_end_matches(',').split(", ").skip(skipped).map(operand).collect();
    format!("{mnemonic} {}", operands.join(", "))
}

/// What our text for one of LLVM's control-flow or fetch instructions must contain.
fn expected_parts(llvm: &str) -> Vec<String> {
    let words: Vec<_> = llvm.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let plus_one = |count: &str| count.parse::<u32>().unwrap() + 1;
    let register = |text: &str| text.to_lowercase().replace('t', "R");
    match words[..] {
        [name, count, address, ..] if name.starts_with("ALU") || name == "TEX" => {
            vec![format!("{name} ADDR({}) CNT({})", &address[1..], plus_one(count))]
        }
        [name, address, "POP:1"] => vec![format!("{name} ADDR({}) POP_CNT(1)", &address[1..])],
        [name, address] => {
            vec![format!("{} ADDR({})", name.replace("END_LOOP", "LOOP_END"), &address[1..])]
        }
        [name, destination, source, offset, buffer] if name.starts_with("VTX_READ") => {
            let offset = if offset == "0" { String::new() } else { format!("OFFSET({offset})") };
            vec![
                format!(
                    "VFETCH {:_<7}, {}, fc{}",
                    register(destination),
                    register(source),
                    &buffer[1..]
                ),
                offset,
            ]
        }
        [name, operation, value, index, ..] if name.starts_with("MEM_RAT") => {
            let number = |text: &str| register(text.split('.').next().unwrap());
            let operation = operation.replace("ATOMIC_ADD", "ADD_RTN");
            vec![
                format!("{name} {operation} RAT(0)[{}]", number(index)),
                format!(", {}", number(value)),
            ]
        }
        ["CF_END"] => vec!["END".into()],
        _ => panic!("{llvm}"),
    }
}

/// One line of llc's listing: an instruction, or two literals.
pub struct Line {
    words: Vec<u32>,
    text: String,
}

impl Line {
    pub fn new(bytes: &[u8], text: &str) -> Self {
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Self { words, text: text.into() }
    }

    fn is_literal(&self) -> bool {
        !self.text.starts_with(char::is_uppercase)
    }
}

/// An instruction as we decode it, with llc's line for the same words and the literals after that.
pub struct Listed {
    pub instruction: Instruction,
    pub llvm: String,
    pub literals: Vec<u32>,
}

/// Fails unless both have the same instructions.
pub fn pair_with_listing(mut unclaimed: Vec<Instruction>, lines: &[Line]) -> Vec<Listed> {
    let mut listing = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_literal()) {
        let llvm = line.text.clone();
        let found = unclaimed.iter().position(|ours| ours.words().eq(line.words.iter().copied()));
        let Some(found) = found else {
            assert!(matches!(&*llvm, "PAD" | "CF_END"), "{llvm} is not decoded");
            continue;
        };
        let following = lines[index..].iter().skip_while(|line| !line.is_literal());
        let literals = following.take_while(|line| line.is_literal());
        let literals = literals.flat_map(|line| line.words.clone()).collect();
        listing.push(Listed { instruction: unclaimed.remove(found), llvm, literals });
    }
    assert_eq!(unclaimed, [], "decoded, but not in LLVM's listing");
    listing
}

pub fn listed_fixture(gpu: &str) -> Vec<Listed> {
    let listing = String::from_utf8(fixture(&format!("catalyst/variety-{gpu}.llc.txt"))).unwrap();
    let mut lines = Vec::new();
    for line in listing.lines() {
        let (hex, text) = line.split_once(' ').unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        lines.push(Line::new(&(0..hex.len()).step_by(2).map(byte).collect::<Vec<_>>(), text));
    }
    pair_with_listing(instructions(&fixture(&format!("catalyst/variety-{gpu}.bin"))), &lines)
}

#[test]
fn every_instruction_agrees_with_llcs_listing() {
    for gpu in ["cypress", "cayman"] {
        for Listed { instruction, llvm, literals } in listed_fixture(gpu) {
            let text = instruction.to_string();
            let Role::Alu { ends_group, .. } = instruction.role() else {
                for part in expected_parts(&llvm) {
                    assert!(text.contains(&part), "{text} for {llvm}");
                }
                continue;
            };
            assert_eq!(ends_group, llvm.contains(" * "), "{llvm}");
            let mut operands = &*text;
            for modifier in [" VEC_", " SCL_", " UPDATE_"] {
                operands = operands.split(modifier).next().unwrap();
            }
            assert_eq!(
                operands.replace("MOVA_INT AR.x", "MOVA_INT ____"),
                respelt(&llvm, &literals)
            );
            assert_eq!(text.contains("UPDATE_EXEC_MASK"), llvm.contains("ExecMask"));
            assert_eq!(text.contains("VEC_") || text.contains("SCL_"), llvm.contains("BS:"));
        }
        let ours = instructions(&fixture(&format!("catalyst/variety-{gpu}.bin")));
        assert!(ours.len() > 250 && check_slots_against_their_readers(&ours) > 50);
    }
}

#[test]
fn the_miners_slots_agree_with_their_readers() {
    for gpu in ["cypress", "cayman"] {
        assert!(
            check_slots_against_their_readers(&instructions(&fixture(&format!(
                "catalyst/sha256-{gpu}.bin"
            )))) > 1000
        );
    }
}

#[test]
fn the_highest_channel_decides_how_many_literals_follow() {
    let decoy = op3(BYTE_ALIGN_INT, 0, [0; 3]) | LAST;
    let reads = |channel: u64| op2(ADD_INT, 0, [0, LITERAL + (channel << 10)]) | LAST;
    for (channel, sites) in [(0, 2), (1, 2), (2, 1), (3, 1)] {
        let mut file = with_clause(CYPRESS, &[reads(channel), decoy, decoy, decoy]);
        assert_eq!(amdpatch::patch(&mut file, &Rules::bfi_int()).unwrap().rewritten(), sites);
    }
    // MOV has no second source, whatever those bits say.
    let mut file = with_clause(CYPRESS, &[op2(MOV, 0, [0, LITERAL]) | LAST, decoy]);
    assert_eq!(amdpatch::patch(&mut file, &Rules::bfi_int()).unwrap().rewritten(), 1);
}

#[test]
fn only_clauses_that_the_control_flow_reaches_are_code() {
    let site = op3(BYTE_ALIGN_INT, 0, [0; 3]) | LAST;
    let prefix = 12 << 58 | 7;
    let call = control(0x12, 4);
    let back = control(0x14, 0);
    // Word 7 is in no clause: ALU_EXTENDED has none. Word 9 is a subroutine's, and word 8 runs twice.
    let words = [
        prefix,
        alu_clause(8, 1),
        call,
        EVERGREEN_END,
        alu_clause(8, 1),
        alu_clause(9, 1),
        back,
        site,
        site,
        site,
    ];
    let report = amdpatch::patch(&mut wrapped(CYPRESS, bytes(&words)), &Rules::bfi_int()).unwrap();
    assert_eq!(report.sites().map(|site| site.address().get()).collect::<Vec<_>>(), [64, 72]);
}

#[test]
fn cayman_has_no_end_of_program_bit() {
    let words =
        [EVERGREEN_END, alu_clause(3, 1), CAYMAN_END, op3(BYTE_ALIGN_INT, 0, [0; 3]) | LAST];
    assert_eq!(texts(&wrapped(CAYMAN, bytes(&words))).len(), 4);
    assert_eq!(texts(&wrapped(CYPRESS, bytes(&words))), ["NOP NO_BARRIER END_OF_PROGRAM"]);
}

#[test]
fn damaged_code_is_an_error_at_its_word() {
    let open = op2(ADD, 0, [0, 0]);
    let last = op2(ADD, 0, [LITERAL, 0]) | LAST;
    let cases: [(&[u64], usize, &str); 7] = [
        (&[alu_clause(2, 2), EVERGREEN_END, last], 0, "outside its kernel"),
        (&[0, 0], 0, "has no end"),
        (&[alu_clause(1, 1), EVERGREEN_END], 1, "overlaps"),
        (&[alu_clause(3, 2), alu_clause(4, 1), EVERGREEN_END, last, last], 4, "overlaps"),
        (&[alu_clause(2, 1), EVERGREEN_END, open, last], 2, "runs past its clause"),
        (&[alu_clause(2, 1), EVERGREEN_END, last, 0], 2, "literals run past"),
        (
            &[alu_clause(2, 6), EVERGREEN_END, open, open, open, open, open, open | LAST],
            2,
            "more instructions",
        ),
    ];
    for (words, word, message) in cases {
        let file = wrapped(CYPRESS, bytes(words));
        let program = amdpatch::Program::parse(&file).unwrap();
        let start = program
            .objects()
            .next()
            .unwrap()
            .unwrap()
            .kernels()
            .unwrap()
            .next()
            .unwrap()
            .offset()
            .unwrap();
        let error = refused(&file, &Rules::bfi_int());
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!(
            (error.kind(), error.offset()),
            (ErrorKind::Malformed, Some(start.get() + 8 * word as u64))
        );
    }
}

#[test]
fn an_unknown_word_is_printed_and_stops_a_patch() {
    let site = op3(BYTE_ALIGN_INT, 0, [0; 3]) | LAST;
    let in_clause = with_clause(CYPRESS, &[op2(0xff, 0, [0, 0]) | LAST, site]);
    let in_control_flow =
        wrapped(CYPRESS, bytes(&[control(0x3f, 0), alu_clause(3, 1), EVERGREEN_END, site]));
    assert_eq!(texts(&in_clause)[1], ".long 0x80000000, 0x00207f90");
    for file in [in_clause, in_control_flow] {
        assert_eq!(refused(&file, &Rules::bfi_int()).kind(), ErrorKind::Refused);
    }
}

/// The words are built from the field positions in Mesa's `sb_bc_fmt_def.inc`.
#[test]
fn what_llvm_does_not_emit_is_printed() {
    let alu = [
        (
            op2(ADD, 1, [160 + 3 + (2 << 10) + (1 << 12), 256])
                | 1 << 32
                | 1 << 37
                | 1 << 63
                | 3 << 29,
            "ADD R1.y, -|KC1[3].z|, KC2[0].x CLAMP OMOD_M2 PRED_SEL_ONE",
        ),
        (
            op3(MULADD, 0, [127, 448 + 2, 5 + (1 << 9)]) | 4 << 26 | 2 << 50,
            "MULADD R1.x, T0.x, Param2.x, R5[AL].x VEC_120",
        ),
        (
            1 | 2 << 13 | 3 << 32 | 0x11 << 45 | 0x0f << 53 | 1 << 59 | 1 << 25,
            "LDS_WRITE2 R1.x, R2.x, R3.x OFFSET(33)",
        ),
    ];
    for (word, text) in alu {
        assert_eq!(texts(&with_clause(CYPRESS, &[word | LAST]))[1], text);
    }
    let xyzw = 0b011_010_001_000;
    let fetches = [
        (
            [0x10 | 3 << 8 | 4 << 16 | 5 << 32 | xyzw << 41 | 0xc << 60, 2 << 15 | xyzw << 20],
            "SAMPLE R5.xyzw, R4.xyzw, t3, s2 UNNORM(xy)",
        ),
        (
            [2 | 1 << 12 | 4 << 16 | 5 << 32 | xyzw << 41, 7 | 9 << 20],
            "READ_SCRATCH R5.xyzw, R4.x INDEXED ARRAY_BASE(7) ARRAY_SIZE(9)",
        ),
        (
            [2 | 4 << 8 | 6 << 11 | (xyzw & 0x1ff) << 20 | 5 << 32 | 0x20 << 41 | 2 << 58, 0xff8],
            "GDS_ADD_RET R5.x___, R6.xyz, R0 UAV(2)",
        ),
    ];
    for ([low, high], text) in fetches {
        assert_eq!(
            texts(&wrapped(CYPRESS, bytes(&[control(1, 2), EVERGREEN_END, low, high])))[1],
            text
        );
    }
    let controls = [
        (control(0x54, 60 | 1 << 13 | 2 << 15) | xyzw << 32, "EXPORT_DONE POS60, R2.xyzw"),
        (
            control(0x50, 4 | 1 << 13 | 2 << 15 | 3 << 23) | 3 << 44 | 1 << 48,
            "MEM_SCRATCH PTR[4+R3.x].xy__, R2 BURST_CNT(2)",
        ),
        (control(0x1e, 2 << 30 | 5 << 16 | 63), "GLOBAL_WAVE_SYNC BARRIER RESOURCE(5) VALUE(63)"),
        (
            12 << 58 | 1 << 63 | 4 << 22 | 2 << 30 | 1 << 34 | 1 << 8,
            "ALU_EXTENDED KCACHE2(CB4:16-47) KCACHE2_INDEX(CF_IDX0)",
        ),
    ];
    for (word, text) in controls {
        assert_eq!(texts(&wrapped(CYPRESS, bytes(&[word, EVERGREEN_END])))[0], text);
    }
}
