//! `v_bitop3_*`, which computes any function of three bits from its truth table.
//!
//! Each table gets the shortest chain of instructions in which each takes sources, constants and the
//! result of the one before. A search finds the chains once.

use std::sync::LazyLock;

use crate::isa::Modifier;
use crate::isa::Op::{self, *};
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::recipe::{Operands, Recipe, ResultSize};

pub(super) const RECIPES: &[Recipe] = &[
    Recipe::steps(&[VBitop3B32], follow_table),
    Recipe::steps(&[VBitop3B16], follow_table).giving(ResultSize::HalfFromHalves),
];

/// The table of each source: bit `4a + 2b + c` of a table is the result for those bits of the sources.
const SOURCE_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// An instruction that every gfx9 GPU has, and what it makes of the tables of its inputs.
struct Gate {
    op: Op,
    inputs: usize,
    apply: fn([u8; 3]) -> u8,
}

/// Those with the shorter encodings come first.
const GATES: [Gate; 8] = [
    Gate { op: VMovB32, inputs: 1, apply: |[a, ..]| a },
    Gate { op: VNotB32, inputs: 1, apply: |[a, ..]| !a },
    Gate { op: VAndB32, inputs: 2, apply: |[a, b, _]| a & b },
    Gate { op: VOrB32, inputs: 2, apply: |[a, b, _]| a | b },
    Gate { op: VXorB32, inputs: 2, apply: |[a, b, _]| a ^ b },
    Gate { op: VBfiB32, inputs: 3, apply: |[a, b, c]| a & b | !a & c },
    Gate { op: VAndOrB32, inputs: 3, apply: |[a, b, c]| a & b | c },
    Gate { op: VOr3B32, inputs: 3, apply: |[a, b, c]| a | b | c },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Input {
    Source(usize),
    Zeros,
    Ones,
    /// The result of the link before.
    Previous,
}

const INPUTS: [Input; 6] = [
    Input::Source(0),
    Input::Source(1),
    Input::Source(2),
    Input::Zeros,
    Input::Ones,
    Input::Previous,
];

/// One instruction of a chain.
#[derive(Clone, Copy)]
struct Link {
    gate: &'static Gate,
    inputs: [Input; 3],
}

impl Link {
    fn all() -> Vec<Self> {
        let mut links = Vec::new();
        for gate in &GATES {
            let count = INPUTS.len();
            for choice in 0..count.pow(gate.inputs as u32) {
                let inputs = [0, 1, 2].map(|place| INPUTS[choice / count.pow(place) % count]);
                links.push(Self { gate, inputs });
            }
        }
        links
    }

    fn used_inputs(&self) -> &[Input] {
        &self.inputs[..self.gate.inputs]
    }

    /// `None` if it needs a link before it, and has none.
    fn table(self, previous: Option<u8>) -> Option<u8> {
        let mut tables = [0; 3];
        for (table, input) in tables.iter_mut().zip(self.inputs) {
            *table = match input {
                Input::Source(index) => SOURCE_TABLES[index],
                Input::Zeros => 0,
                Input::Ones => u8::MAX,
                Input::Previous => previous?,
            };
        }
        Some((self.gate.apply)(tables))
    }
}

/// The chain for each table.
static CHAINS: LazyLock<Vec<Vec<Link>>> = LazyLock::new(find_chains);

/// The search is breadth first, so the first chain that it finds for a table is the shortest.
fn find_chains() -> Vec<Vec<Link>> {
    let links = Link::all();
    let mut chains = vec![Vec::new(); 1 << u8::BITS];
    let mut reached: Vec<Option<u8>> = vec![None];
    let mut next = 0;
    while let Some(&previous) = reached.get(next) {
        next += 1;
        for &link in &links {
            let Some(table) = link.table(previous) else { continue };
            if chains[usize::from(table)].is_empty() {
                let mut chain = previous.map_or(Vec::new(), |own| chains[usize::from(own)].clone());
                chain.push(link);
                chains[usize::from(table)] = chain;
                reached.push(Some(table));
            }
        }
    }
    chains
}

fn follow_table(code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let sources: [_; 3] = operands.first_sources()?;
    let table = operands.take(|modifier| match modifier {
        Modifier::Bitop3(table) => Some(table),
        _ => None,
    });
    let chain = &CHAINS[usize::from(table.unwrap_or(0))];
    let (_, later) = chain.split_first().ok_or(Unfit)?;
    let result = operands.result;
    let mut later_inputs = later.iter().flat_map(Link::used_inputs);
    let overwrites_source = later_inputs
        .any(|&input| matches!(input, Input::Source(index) if sources[index].overlaps(result)));
    let partial = if overwrites_source { code.vector() } else { result };

    for (index, link) in chain.iter().enumerate() {
        let destination = if index + 1 == chain.len() { result } else { partial };
        let mut line = format!("{} {destination}", link.gate.op.name());
        for &input in link.used_inputs() {
            line += &match input {
                Input::Source(index) => format!(", {}", sources[index]),
                Input::Zeros => ", 0".into(),
                Input::Ones => ", -1".into(),
                Input::Previous => format!(", {partial}"),
            };
        }
        code.assemble(&line)?;
    }
    Ok(())
}
