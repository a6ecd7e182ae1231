//! Which registers hold a value that may still be read.
//!
//! Scalar registers are followed along the wave's paths. Vector and accumulation registers are
//! followed along a lane's own paths, which `lane_graph` finds, so a write under a partial EXEC leaves
//! the old value alive in the lanes that are off. At a return, at a call, and wherever else control
//! leaves the function, every register is live.
//!
//! A register that is reported dead is never read before it is overwritten, given the effects of each
//! instruction and what `lane_graph` assumes. One that is reported live may in truth be dead.

use super::counted::is_vector;
use super::in_flight::InFlight;
use super::indexing::find_indexed;
use super::lane_graph::{LaneGraph, Summary};
use super::mask_program::{MaskProgram, written};
use super::register_set::RegisterSet;
use super::solver::{Node, solve};
use crate::graph::{BlockId, Blocks, Body, Entry, Function, Opacity};
use crate::isa::gcn::Inst;
use crate::isa::{Access, Effects, Op, Register, RegisterFile, Use};
use crate::position::Address;

/// A longer block is cut in pieces, so that a question about one instruction takes a bounded time.
const LONGEST_BLOCK: usize = 64;

/// The registers that are in use at each instruction of a [`Function`].
///
/// ```
/// use amdpatch::{Function, Liveness, Program};
///
/// # let bytes = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let object = Program::parse(&bytes)?.objects().next().unwrap()?;
/// let kernel = object.kernels()?.next().unwrap();
/// let function = Function::lift(kernel)?;
/// let live = Liveness::of(&function).before(kernel.address()).unwrap();
/// assert!(live.registers().iter().any(|register| register.to_string() == "v0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Liveness {
    start: Address,
    /// Where each instruction starts.
    offsets: Vec<usize>,
    /// `None` if the function's graph cannot be trusted, so that everything is live everywhere.
    solution: Option<Solution>,
}

/// What is in use just before one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Live {
    active: RegisterSet,
    inactive: RegisterSet,
    in_flight: RegisterSet,
}

impl Live {
    const EVERYTHING: Self =
        Self { active: RegisterSet::ALL, inactive: RegisterSet::ALL, in_flight: RegisterSet::ALL };

    /// The single registers, and halves of vector registers, whose values may still be read. A vector
    /// or accumulation register is here if that holds for a lane that EXEC turns on.
    pub fn registers(&self) -> Vec<Register> {
        self.active.registers()
    }

    /// The vector and accumulation registers whose values may still be read in a lane that EXEC turns
    /// off: after it is turned on again, or by `v_readlane_b32`, DPP or whole-wave code.
    pub fn in_inactive_lanes(&self) -> Vec<Register> {
        self.inactive.clone().per_lane().registers()
    }

    /// The registers that an unfinished load may still write, or an unfinished export still read.
    pub fn in_flight(&self) -> Vec<Register> {
        self.in_flight.registers()
    }

    /// Whether an instruction here can overwrite these registers, in the lanes that EXEC turns on,
    /// without changing what the function computes.
    pub fn is_free(&self, registers: Register) -> bool {
        RegisterSet::is_followed(registers)
            && !self.active.overlaps(registers)
            && !self.in_flight.overlaps(registers)
    }

    /// The same as [`is_free`](Self::is_free), in every lane.
    pub(crate) fn is_wholly_free(&self, registers: Register) -> bool {
        self.is_free(registers) && !(registers.is_per_lane() && self.inactive.overlaps(registers))
    }

    /// Whether the value of any of these registers may be read, in a lane that EXEC turns on.
    pub(crate) fn needs(&self, registers: Register) -> bool {
        !RegisterSet::is_followed(registers) || self.active.overlaps(registers)
    }

    /// Whether it may be read in a lane that EXEC turns off.
    #[cfg(feature = "emulator")]
    pub(crate) fn needs_inactive_lanes(&self, registers: Register) -> bool {
        self.inactive.overlaps(registers)
    }

    pub(crate) fn is_in_flight(&self, registers: Register) -> bool {
        self.in_flight.overlaps(registers)
    }
}

impl Liveness {
    /// It takes time linear in the size of the function. In one whose instructions or jumps are not
    /// all known, every register is live everywhere.
    pub fn of(function: &Function) -> Self {
        let solution = match function.opacity() {
            None | Some(Opacity::UnknownAddress(_)) => Some(Solution::of(function)),
            Some(_) => None,
        };
        let body = &function.body;
        let offsets = (0..body.len()).map(|index| body.offset_of(index)).collect();
        Self { start: body.address(), offsets, solution }
    }

    /// What is in use before the instruction at `address`, or `None` if none starts there.
    pub fn before(&self, address: Address) -> Option<Live> {
        let index = self.offsets.binary_search(&address.distance_from(self.start)).ok()?;
        Some(self.before_index(index))
    }

    /// Past the last instruction, everything is live.
    pub(super) fn before_index(&self, index: usize) -> Live {
        match &self.solution {
            Some(solution) if index < self.offsets.len() => solution.before(index),
            _ => Live::EVERYTHING,
        }
    }
}

#[derive(Debug)]
struct Solution {
    blocks: Blocks,
    /// For each instruction.
    effects: Vec<Effects>,
    /// How many waits a called function opens with, for whatever its caller left in flight.
    opening_waits: usize,
    vector_writes: VectorWrites,
    /// The rest are for each block.
    live_after: Vec<RegisterSet>,
    live_in_inactive_lanes: Vec<RegisterSet>,
    in_flight_at_start: Vec<InFlight>,
}

/// Whether a vector write ends the life of the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum VectorWrites {
    EndLives,
    /// The lanes' paths are not known, so any write may leave a lane as it was.
    KeepOldValues,
}

impl Solution {
    fn of(function: &Function) -> Self {
        let body = &function.body;
        let effects = effects_of_each(function);
        let blocks = function.blocks_starting_at(block_starts(body, &effects));
        let summaries: Vec<Summary> =
            blocks.ids().map(|id| summarize(&effects[blocks[id].range.clone()])).collect();

        let lanes = if body.insts.iter().any(is_setvskip) {
            None
        } else {
            let per_lane: Vec<Summary> = summaries.iter().map(per_lane).collect();
            LaneGraph::new(body, &blocks, &per_lane, &MaskProgram::new(body, &effects))
        };
        let vector_writes =
            if lanes.is_some() { VectorWrites::EndLives } else { VectorWrites::KeepOldValues };

        let opening_waits = match function.entry {
            Entry::Called => effects.iter().take_while(|effects| !effects.waits.is_empty()).count(),
            Entry::Launched => 0,
        };
        let mut solution = Self {
            live_after: solve(&wave_nodes(&blocks, &summaries)),
            live_in_inactive_lanes: vec![RegisterSet::EMPTY; blocks.len()],
            in_flight_at_start: InFlight::at_each(&blocks, &effects),
            opening_waits,
            vector_writes,
            blocks,
            effects,
        };
        if let Some(lanes) = lanes {
            solution.refine_with(&lanes);
        }
        solution
    }

    /// Replaces what the wave's paths say of vector registers with what the lanes' own do.
    fn refine_with(&mut self, lanes: &LaneGraph) {
        let live_after = solve(&lanes.nodes);
        for BlockId(block) in self.blocks.ids() {
            let mut live = self.live_after[block].clone().shared();
            live.add(&live_after[block].clone().per_lane());
            for &node in &lanes.apart[block] {
                live.add(&live_after[node].clone().per_lane());
            }
            self.live_after[block] = live;
            for &parking in &lanes.parked[block] {
                let needed = lanes.nodes[parking].live_before(&live_after[parking]);
                self.live_in_inactive_lanes[block].add(&needed);
            }
        }
    }

    fn before(&self, index: usize) -> Live {
        let id = self.blocks.containing(index);
        let range = &self.blocks[id].range;

        let rest = summarize(&self.effects[index..range.end]);
        let overwrites = match self.vector_writes {
            VectorWrites::EndLives => rest.overwrites,
            VectorWrites::KeepOldValues => rest.overwrites.shared(),
        };
        let mut active = self.live_after[id.0].clone().without(&overwrites);
        active.add(&rest.reads);
        let inactive = match self.vector_writes {
            VectorWrites::EndLives => self.live_in_inactive_lanes[id.0].clone(),
            VectorWrites::KeepOldValues => {
                let mut inactive = active.clone();
                inactive.add(&rest.reads_of_all_lanes);
                inactive
            }
        };

        Live { active, inactive, in_flight: self.in_flight_before(id, index) }
    }

    /// The instruction at `index` is in the block `id`.
    fn in_flight_before(&self, id: BlockId, index: usize) -> RegisterSet {
        if index < self.opening_waits {
            return RegisterSet::ALL;
        }
        let mut in_flight = self.in_flight_at_start[id.0].clone();
        for effects in &self.effects[self.blocks[id].range.start..index] {
            in_flight.step(effects);
        }
        in_flight.registers()
    }
}

/// Where a block must start, so that all its instructions run in the same lanes, and it is short.
fn block_starts(body: &Body, effects: &[Effects]) -> Vec<bool> {
    let mut starts = vec![false; body.len()];
    let mut last_start = 0;
    for index in 1..body.len() {
        let changes_lanes = writes_exec(&effects[index - 1]) || is_setvskip(&body.insts[index - 1]);
        if changes_lanes || index - last_start == LONGEST_BLOCK {
            starts[index] = true;
            last_start = index;
        }
    }
    starts
}

/// The effects of each instruction, in the mode that it runs in.
fn effects_of_each(function: &Function) -> Vec<Effects> {
    let body = &function.body;
    let mut all = Vec::with_capacity(body.len());
    for (inst, is_indexed) in body.insts.iter().zip(find_indexed(body)) {
        let mut effects = inst.effects();
        if is_indexed && is_vector(inst) {
            add_index(&mut effects);
        }
        all.push(effects);
    }
    all
}

/// While `s_set_gpr_idx_on` is in force, a vector register may stand for any from its own on.
fn add_index(effects: &mut Effects) {
    /// More than any GPU with this mode has.
    const EVERY_REGISTER: u16 = 512;
    for used in &mut effects.uses {
        if used.register.is_per_lane() {
            used.register = Register { count: EVERY_REGISTER, half: None, ..used.register };
            if used.access == Access::Overwrite {
                used.access = Access::MayWrite;
            }
        }
    }
    let m0 = Register::new(RegisterFile::M0, 0, 1);
    effects.uses.push(Use { register: m0, access: Access::Read });
}

/// After this, any vector instruction may be skipped.
fn is_setvskip(inst: &Inst) -> bool {
    inst.op() == Some(Op::SSetvskip)
}

fn writes_exec(effects: &Effects) -> bool {
    written(effects).any(|register| register.file == RegisterFile::Exec)
}

/// What some straight code does to every register.
pub(super) fn summarize(code: &[Effects]) -> Summary {
    let mut summary = Summary {
        reads: RegisterSet::EMPTY,
        overwrites: RegisterSet::EMPTY,
        reads_of_all_lanes: RegisterSet::EMPTY,
        writes_exec: code.last().is_some_and(writes_exec),
    };
    for effects in code.iter().rev() {
        for used in &effects.uses {
            if used.access == Access::Overwrite {
                summary.reads.remove(used.register);
                summary.overwrites.insert(used.register);
            }
        }
        for used in &effects.uses {
            if used.access.is_read() {
                summary.reads.insert(used.register);
            }
            if used.access == Access::ReadAllLanes {
                summary.reads_of_all_lanes.insert(used.register);
            }
        }
    }
    summary
}

fn per_lane(summary: &Summary) -> Summary {
    Summary {
        reads: summary.reads.clone().per_lane(),
        overwrites: summary.overwrites.clone().per_lane(),
        ..summary.clone()
    }
}

/// On the wave's paths, a vector write may leave some lanes as they were.
fn wave_nodes(blocks: &Blocks, summaries: &[Summary]) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(blocks.len());
    for (id, summary) in blocks.ids().zip(summaries) {
        let mut reads = summary.reads.clone();
        reads.add(&summary.reads_of_all_lanes);
        nodes.push(Node {
            reads,
            overwrites: summary.overwrites.clone().shared(),
            leaves: blocks[id].leaves,
            successors: blocks[id].successors().map(|successor| successor.0).collect(),
        });
    }
    nodes
}
