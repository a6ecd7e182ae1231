//! Inserts markers, and checks that the code around them leads where it did. The fuzz target `grow` has
//! this file too, so it uses nothing but the library.

use amdpatch::{Address, Function, Instruction, Op, Pass, Plan, Program, Result, Selection};

const MARKER: &str = "s_sleep 61";

/// Some markers beside one instruction of each function.
#[derive(Clone, Copy, Debug)]
pub struct Insertion {
    /// It wraps round at the end of a function.
    pub index: usize,
    pub is_after: bool,
    pub count: usize,
}

pub fn insert<'a>(program: &Program<'a>, insertions: &[Insertion]) -> Result<Plan<'a>> {
    Pass::new("markers").plan(program, |editor| {
        let marker = editor.parse(MARKER)?;
        let instructions: Vec<_> = editor.function().instructions().collect();
        for insertion in insertions {
            let Some(index) = insertion.index.checked_rem(instructions.len()) else { break };
            let markers = vec![marker; insertion.count];
            if insertion.is_after {
                editor.insert_after(instructions[index].address(), &markers)?;
            } else {
                editor.insert_before(instructions[index].address(), &markers)?;
            }
        }
        Ok(())
    })
}

/// No branch may have needed a longer form.
pub fn assert_same_paths(old: &[u8], new: &[u8], insertions: &[Insertion]) {
    let old = Listing::of(old);
    let new = Listing::of(new);
    assert_eq!(old.0.len(), new.0.len());
    let added: usize = insertions.iter().map(|insertion| insertion.count).sum();
    for (before, after) in old.0.iter().zip(&new.0) {
        assert_eq!(before.markers + added, after.markers);
        assert_eq!(before.fixed.len(), after.fixed.len());
        for (one, other) in before.fixed.iter().zip(&after.fixed) {
            assert_eq!(one.op(), other.op());
            let may_hold_distance = one.branch_target().is_some()
                || one.mnemonic().is_some_and(|name| name.starts_with("s_"));
            assert!(may_hold_distance || one.words().eq(other.words()), "{one} became {other}");
        }
        assert_eq!(before.targets.len(), after.targets.len());
        for (&one, &other) in before.targets.iter().zip(&after.targets) {
            if let Some(place) = old.place_of(one) {
                assert_eq!(Some(place), new.place_of(other), "{one:#x} became {other:#x}");
            }
        }
    }
}

/// The functions of a file with one object.
struct Listing(Vec<Listed>);

#[derive(Default)]
struct Listed {
    addresses: std::ops::Range<u64>,
    /// The instructions that a layout neither adds nor removes.
    fixed: Vec<Instruction>,
    markers: usize,
    /// Those of its branches, jumps and calls, and then of its references.
    targets: Vec<Address>,
}

/// A place in the code, in terms that do not change when it grows.
#[derive(Debug, PartialEq, Eq)]
struct Place {
    function: usize,
    fixed_before: usize,
}

impl Listing {
    fn of(file: &[u8]) -> Self {
        let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
        let mut functions = Vec::new();
        for kernel in object.select(&Selection::all()).unwrap() {
            let function = Function::lift(kernel).unwrap();
            let start = kernel.address().get();
            let addresses = start..start + kernel.code().len() as u64;
            let mut listed = Listed { addresses, ..Listed::default() };
            for instruction in function.instructions() {
                if let Some(destination) = function.destination(instruction.address()) {
                    listed.targets.extend(destination.addresses());
                }
                if instruction.op() == Some(Op::SSleep) && instruction.to_string() == MARKER {
                    listed.markers += 1;
                } else if !comes_and_goes(&instruction) {
                    listed.fixed.push(instruction);
                }
            }
            listed.targets.extend(function.references().filter_map(|reference| reference.target));
            functions.push(listed);
        }
        Self(functions)
    }

    fn place_of(&self, address: Address) -> Option<Place> {
        let function = self.0.iter().position(|own| own.addresses.contains(&address.get()))?;
        let fixed_before = self.0[function].fixed.partition_point(|own| own.address() < address);
        Some(Place { function, fixed_before })
    }
}

fn comes_and_goes(instruction: &Instruction) -> bool {
    matches!(instruction.op(), Some(Op::SNop | Op::SCodeEnd | Op::SClause | Op::SDelayAlu))
        || instruction.words().eq([0])
}
