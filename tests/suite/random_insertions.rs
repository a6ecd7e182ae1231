//! Insertions at random places, through a `Pass`.

use amdpatch::{Op, Pass, Program};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::edited_source::*;
use crate::same_paths::{Insertion, assert_same_paths, insert};
use crate::support::*;

const FIXTURES: [&str; 9] = [
    "mix-v3.co",
    "mix-v4.co",
    "mix-v6.co",
    "mix-gfx90a.co",
    "mix-gfx1030.co",
    "mix-gfx1030.o",
    "mix-gfx1201.co",
    "mix-stripped.co",
    "mix-no-sections.co",
];

fn insertions() -> impl Strategy<Value = Vec<Insertion>> {
    let one = (0..1000_usize, any::<bool>(), 1..80_usize);
    vec(one.prop_map(|(index, is_after, count)| Insertion { index, is_after, count }), 1..20)
}

/// What a random program is made of. A number picks a label or a symbol.
#[derive(Clone, Copy, Debug)]
enum Piece {
    Plain,
    Branch(&'static str, usize),
    FarBranch(usize),
    Call(usize),
    Address(usize),
}

/// A piece, with the number of markers before and after each of its instructions.
#[derive(Clone, Debug)]
struct Step {
    piece: Piece,
    markers: [Markers; 4],
}

#[derive(Clone, Copy, Debug)]
struct Markers {
    before: usize,
    after: usize,
}

const MARKER: &str = "s_sleep 1";
const FUNCTIONS: [&str; 4] = ["helper early", "kernel one", "kernel two", "helper late"];
const SYMBOLS: [&str; 5] = ["early", "late", "constant", "variable", "zeros"];
const DATA: &str =
    ".rodata; constant: .long 1; .data; variable: .quad late, zeros; .bss; zeros: .zero 8";

fn step() -> impl Strategy<Value = Step> {
    let branches = select(&["s_branch", "s_cbranch_scc0", "s_cbranch_execz"][..]);
    let piece = prop_oneof![
        Just(Piece::Plain),
        (branches, 0..100_usize).prop_map(|(name, label)| Piece::Branch(name, label)),
        (0..100_usize).prop_map(Piece::FarBranch),
        (0..2_usize).prop_map(Piece::Call),
        (0..SYMBOLS.len()).prop_map(Piece::Address),
    ];
    let count = || prop_oneof![6 => Just(0), 2 => 1..4_usize, 1 => 4..100_usize];
    let markers = (count(), count()).prop_map(|(before, after)| Markers { before, after });
    (piece, proptest::array::uniform4(markers)).prop_map(|(piece, markers)| Step { piece, markers })
}

/// The text of a program, and the markers for each instruction of each function.
#[derive(Default)]
struct Writer {
    text: String,
    markers: Vec<Vec<Markers>>,
}

impl Writer {
    fn function(&mut self, heading: &str, steps: &[Step], aligns_loops: bool) {
        let (kind, name) = heading.split_once(' ').unwrap();
        // A helper that moves keeps the alignment of its loops from outside, which no source can say.
        let may_loop = kind == "kernel" || !aligns_loops;
        let label_for = |from: usize, choice: usize| {
            let first = if may_loop { 0 } else { from + 1 };
            first + choice % (steps.len() + 1 - first)
        };
        let mut loops = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            if let Piece::Branch(_, choice) = step.piece
                && label_for(index, choice) <= index
            {
                loops.push(label_for(index, choice));
            }
        }

        self.text += &format!("{heading}\n");
        self.markers.push(Vec::new());
        for (index, step) in steps.iter().enumerate() {
            if aligns_loops && loops.contains(&index) {
                self.text += ".p2align 6\n";
            }
            self.text += &format!(".L{name}{index}:\n");
            let label = |choice| label_for(index, choice);
            let lines = match step.piece {
                Piece::Plain => vec!["v_add_f32 v0, 1.5, v0".into()],
                Piece::Branch(branch, choice) => {
                    vec![format!("{branch} .L{name}{}", label(choice))]
                }
                Piece::FarBranch(choice) => {
                    far_branch(&format!(".L{name}{}", label(choice)), label(choice) <= index)
                }
                Piece::Call(symbol) => {
                    let mut lines = address(SYMBOLS[symbol], step);
                    lines.push("s_swappc_b64 s[2:3], s[0:1]".into());
                    lines
                }
                Piece::Address(symbol) => address(SYMBOLS[symbol], step),
            };
            for (line, &markers) in lines.iter().zip(&step.markers) {
                self.instruction(line, markers);
            }
        }
        self.text += &format!(".L{name}{}: s_endpgm; close {name}\n", steps.len());
    }

    fn instruction(&mut self, line: &str, markers: Markers) {
        let inserted = |count| format!("+.rept {count}; +{MARKER}; +.endr");
        self.text +=
            &format!("{}; {line}; {}\n", inserted(markers.before), inserted(markers.after));
        self.markers.last_mut().unwrap().push(markers);
    }
}

fn far_branch(label: &str, is_backward: bool) -> Vec<String> {
    vec![
        "s_getpc_b64 s[0:1]; 1:".into(),
        format!("s_add_u32 s0, s0, {label}-1b"),
        format!("s_addc_u32 s1, s1, {}", if is_backward { -1 } else { 0 }),
        "s_setpc_b64 s[0:1]".into(),
    ]
}

/// Each addend counts the markers between the program counter and its field.
fn address(symbol: &str, step: &Step) -> Vec<String> {
    let [get, low, high, _] = step.markers;
    let before_low = get.after + low.before;
    let before_high = before_low + low.after + high.before;
    vec![
        "s_getpc_b64 s[0:1]".into(),
        format!("s_add_u32 s0, s0, {symbol}@rel32@lo+4+GROWTH*{before_low}"),
        format!("s_addc_u32 s1, s1, {symbol}@rel32@hi+12+GROWTH*{before_high}"),
    ]
}

fn with_markers(file: &[u8], markers: &[Vec<Markers>]) -> Vec<u8> {
    let program = Program::parse(file).unwrap();
    let plan = Pass::new("markers").plan(&program, |editor| {
        let name = editor.kernel().name().to_string();
        let function = FUNCTIONS.iter().position(|heading| heading.ends_with(&name)).unwrap();
        let marker = editor.parse(MARKER)?;
        let written = editor.function().instructions().filter(|one| one.op() != Some(Op::SNop));
        for (instruction, markers) in written.zip(&markers[function]) {
            editor.insert_before(instruction.address(), &vec![marker; markers.before])?;
            editor.insert_after(instruction.address(), &vec![marker; markers.after])?;
        }
        Ok(())
    });
    let mut output = Vec::new();
    plan.unwrap().write_to(&mut output).unwrap();
    output
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(64) })]

    #[test]
    fn compiled_code_leads_where_it_did(name in select(&FIXTURES[..]), insertions in insertions()) {
        let old = fixture(&format!("hsa/{name}"));
        let mut new = Vec::new();
        insert(&Program::parse(&old).unwrap(), &insertions).unwrap().write_to(&mut new).unwrap();
        assert_same_paths(&old, &new, &insertions);
    }

    #[test]
    #[ignore = "needs LLVM 22"]
    fn a_random_program_becomes_what_llvm_makes_of_its_edited_source(
        gpu in select(&GPUS[..]),
        version in 4..=6_u8,
        functions in vec(vec(step(), 1..8), FUNCTIONS.len()),
    ) {
        let aligns_loops = gpu.starts_with("gfx1");
        let mut writer = Writer::default();
        for (heading, steps) in FUNCTIONS.iter().zip(&functions) {
            writer.function(heading, steps, aligns_loops);
        }
        let case = Case { version, ..Case::new(gpu, &(writer.text + DATA)) };
        case.check_with(|file| with_markers(file, &writer.markers));
    }
}
