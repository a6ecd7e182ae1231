//! Where a function's jumps through registers go, and which instructions compute that.
//!
//! A register is followed backwards along the function's branches, through copies, spills to a lane,
//! and additions of constants. If it comes from anything but the program counter or the caller's return
//! address, the jump may land anywhere. Only the low half is followed: another high half would take
//! the jump out of the object.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::body::Body;
use crate::isa::gcn::{Class, Flow, Inst};
use crate::isa::{Register, RegisterFile};
use crate::position::Address;

/// In LLVM's calling convention, the caller's return address is in this pair, and a callee keeps the
/// scalar registers from here on.
const RETURN_ADDRESS: u16 = 30;
/// Each far branch that is found may lead to the register of another.
const MOST_ROUNDS: usize = 4;
/// A walk notes where it has been at this distance, and at each label.
const MARK_DISTANCE: usize = 16;

/// How a function is entered and linked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Linkage<'a> {
    /// Whether it is called, and so has a return address.
    pub returns: bool,
    /// The addresses other than functions' starts where its object is entered, in order.
    pub entries: &'a [Address],
    /// The address of each field that a relocation fills in, in order.
    pub relocated: &'a [Address],
}

/// Instructions are given by their index in the function.
#[derive(Debug, Default)]
pub(super) struct Jumps {
    /// Each jump with a place where it lands.
    pub targets: BTreeSet<(usize, Address)>,
    /// The jumps that may land anywhere.
    pub unknown: BTreeSet<usize>,
    /// The jumps that return, or go where a relocation says.
    leaving: BTreeSet<usize>,
    /// Each instruction that computes a jump's address, with that jump.
    pub computing: BTreeMap<usize, usize>,
    /// Each instruction across which a location holds a part of such a computation, with the jump.
    holding: BTreeMap<usize, Vec<(Location, usize)>>,
}

impl Jumps {
    pub fn of(body: &Body, linkage: Linkage<'_>) -> Self {
        let all: Vec<usize> =
            (0..body.words.len()).filter(|&index| body.words[index].is_indirect_jump()).collect();
        let mut jumps = Self::default();
        if all.is_empty() {
            return jumps;
        }
        let mut graph = Graph::of(body, linkage);
        for round in 1..=MOST_ROUNDS {
            jumps = graph.find_targets(&all);
            if !graph.add_edges(&jumps.targets) {
                break;
            } else if round == MOST_ROUNDS {
                jumps.unknown.extend(&all);
            }
        }
        graph.find_computations(&all, &mut jumps);
        jumps
    }

    /// An instruction of `range` and a jump, if `word` in that place would overwrite a part of the
    /// jump's address.
    pub fn overwritten_by(&self, word: &Inst, range: Range<usize>) -> Option<(usize, usize)> {
        for (&index, held) in self.holding.range(range) {
            for &(location, jump) in held {
                if location.is_written_by(word, false) {
                    return Some((index, jump));
                }
            }
        }
        None
    }
}

/// 32 bits that hold part of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Location {
    register: Register,
    /// The lane of a vector register, to which a scalar one was spilled.
    lane: Option<u64>,
}

impl Location {
    fn each_of(registers: Register) -> impl Iterator<Item = Self> {
        (registers.first..registers.end()).map(move |first| Self {
            register: Register { first, count: 1, ..registers },
            lane: None,
        })
    }

    fn low_half(registers: Register) -> Self {
        Self { register: Register { count: 1, ..registers }, lane: None }
    }

    fn is_return_address(self) -> bool {
        self.register.file == RegisterFile::Scalar && self.register.first == RETURN_ADDRESS
    }

    /// `is_for_call` says that it holds a function's address. A compiler keeps one in any register that it
    /// knows the callees to leave alone.
    fn is_written_by(self, word: &Inst, is_for_call: bool) -> bool {
        if word.mnemonic() == Some("v_writelane_b32")
            && word.constant_at(2).is_some_and(|lane| Some(lane) != self.lane)
        {
            return false;
        }
        let mut written = word
            .operands()
            .filter(|operand| operand.is_written)
            .filter_map(|operand| operand.register());
        if written.any(|register| register.overlaps(self.register)) {
            return true;
        }
        if word.llvm_flow() == Flow::Calls {
            let is_saved =
                self.register.file == RegisterFile::Scalar && self.register.first >= RETURN_ADDRESS;
            return !(is_saved || is_for_call || self.lane.is_some());
        }
        word.hidden_writes().iter().any(|register| register.overlaps(self.register))
    }

    /// Where `word`, which writes this location, copies it from.
    fn copied_by(self, word: &Inst) -> Option<Self> {
        let source = Self::low_half(word.register_at(1)?);
        match word.mnemonic()? {
            "s_mov_b32" | "s_mov_b64" => {
                let first =
                    source.register.first + self.register.first - word.register_at(0)?.first;
                Some(Self::low_half(Register { first, ..source.register }))
            }
            "v_readlane_b32" => Some(Self { lane: Some(word.constant_at(2)?), ..source }),
            "v_writelane_b32" => word.constant_at(2).and(Some(source)),
            _ => None,
        }
    }
}

/// The register and the constant, if it adds one to the other.
fn addition(word: &Inst) -> Option<(Register, i32)> {
    let operands = |register: usize, constant: usize| {
        Some((word.register_at(register)?, word.constant_at(constant)? as i32))
    };
    match word.mnemonic()? {
        "s_add_u32" | "s_add_i32" | "s_add_co_u32" | "s_add_co_i32" | "s_add_nc_u64" => {
            operands(1, 2).or(operands(2, 1))
        }
        "s_sub_u32" | "s_sub_i32" | "s_sub_co_u32" | "s_sub_co_i32" | "s_sub_nc_u64" => {
            operands(1, 2).map(|(register, constant)| (register, constant.wrapping_neg()))
        }
        _ => None,
    }
}

/// The value that `location` has just before the instruction at `before`, on its way to `jump`.
#[derive(Clone, Copy, Debug)]
struct Trace {
    jump: usize,
    before: usize,
    location: Location,
    /// What is added to it on the way.
    addend: i32,
}

/// What a walk backwards runs into.
#[derive(Clone, Copy, Debug)]
enum Stop {
    Writer(usize),
    /// A place where the function is entered, or that no known branch leads to.
    Entry,
    /// An earlier walk, which had another addend.
    Conflict,
}

/// The addend of each walk, by the places that it has noted.
type Visited = HashMap<(usize, Location), i32>;

struct Graph<'a> {
    body: &'a Body,
    linkage: Linkage<'a>,
    /// For each instruction that is a label, the branches that go there.
    branches_to: HashMap<usize, BTreeSet<usize>>,
}

impl<'a> Graph<'a> {
    fn of(body: &'a Body, linkage: Linkage<'a>) -> Self {
        let mut graph = Self { body, linkage, branches_to: HashMap::new() };
        let branch = |index: usize| Some((index, body.instruction(index).branch_target()?));
        graph.add_edges(&(0..body.words.len()).filter_map(branch).collect());
        graph
    }

    /// Whether any was new.
    fn add_edges(&mut self, edges: &BTreeSet<(usize, Address)>) -> bool {
        let mut has_grown = false;
        for &(branch, target) in edges {
            // A call to the function's own start is another entry into it.
            let is_recursion = target == self.body.address && self.is_call(branch);
            if !is_recursion && let Some(label) = self.body.index_at(target) {
                has_grown |= self.branches_to.entry(label).or_default().insert(branch);
            }
        }
        has_grown
    }

    fn is_call(&self, index: usize) -> bool {
        self.body.words[index].llvm_flow() == Flow::Calls
    }

    fn is_relocated(&self, index: usize) -> bool {
        let relocated = self.linkage.relocated;
        let first = relocated.partition_point(|&field| field < self.body.address_of(index));
        relocated.get(first).is_some_and(|&field| field < self.body.address_of(index + 1))
    }

    /// Goes backwards along every path. `pass` is given each instruction that leaves the value alone.
    fn walk(&self, trace: Trace, visited: &mut Visited, mut pass: impl FnMut(usize)) -> Vec<Stop> {
        let mut stops = Vec::new();
        let mut places = vec![trace.before];
        while let Some(place) = places.pop() {
            let branches = self.branches_to.get(&place);
            if (branches.is_some() || place.is_multiple_of(MARK_DISTANCE))
                && let Some(addend) = visited.insert((place, trace.location), trace.addend)
            {
                if addend != trace.addend {
                    stops.push(Stop::Conflict);
                }
                continue;
            }
            let previous = place
                .checked_sub(1)
                .filter(|&index| self.body.words[index].llvm_flow() != Flow::Leaves);
            let is_entered = place == 0
                || self.linkage.entries.binary_search(&self.body.address_of(place)).is_ok();
            if is_entered || (previous.is_none() && branches.is_none()) {
                stops.push(Stop::Entry);
            }
            for &index in previous.iter().chain(branches.into_iter().flatten()) {
                if trace.location.is_written_by(&self.body.words[index], self.is_call(trace.jump)) {
                    stops.push(Stop::Writer(index));
                } else {
                    pass(index);
                    places.push(index);
                }
            }
        }
        stops
    }

    fn find_targets(&self, all: &[usize]) -> Jumps {
        let mut jumps = Jumps::default();
        let mut traces = Vec::new();
        for &jump in all {
            let word = &self.body.words[jump];
            if let Some(register) = address_register(word) {
                traces.push(Trace {
                    jump,
                    before: jump,
                    location: Location::low_half(register),
                    addend: 0,
                });
            } else if let Some(distance) = word.constant_at(0)
                && word.mnemonic() == Some("s_add_pc_i64")
                && !self.is_relocated(jump)
            {
                jumps.targets.insert((jump, self.after(jump, distance as i32)));
            } else {
                jumps.unknown.insert(jump);
            }
        }
        let mut visited = Visited::new();
        let mut followed = Visited::new();
        while let Some(trace) = traces.pop() {
            let stops = match followed.insert((trace.before, trace.location), trace.addend) {
                None => self.walk(trace, &mut visited, |_| {}),
                Some(addend) if addend == trace.addend => continue,
                Some(_) => vec![Stop::Conflict],
            };
            for stop in stops {
                match self.origin(trace, stop) {
                    Origin::Address(target) => {
                        jumps.targets.insert((trace.jump, target));
                    }
                    Origin::Earlier(earlier) => traces.push(earlier),
                    Origin::Outside => {
                        jumps.leaving.insert(trace.jump);
                    }
                    Origin::Unknown => {
                        jumps.unknown.insert(trace.jump);
                    }
                }
            }
        }
        jumps
    }

    fn after(&self, index: usize, distance: i32) -> Address {
        Address(self.body.address_of(index + 1).get().wrapping_add_signed(distance.into()))
    }

    fn origin(&self, trace: Trace, stop: Stop) -> Origin {
        let writer = match stop {
            Stop::Writer(writer) => writer,
            Stop::Entry
                if self.linkage.returns
                    && trace.location.is_return_address()
                    && trace.addend == 0 =>
            {
                return Origin::Outside;
            }
            Stop::Entry | Stop::Conflict => return Origin::Unknown,
        };
        let word = &self.body.words[writer];
        if self.is_relocated(writer) {
            return if self.is_call(trace.jump) { Origin::Outside } else { Origin::Unknown };
        }
        if let Some(location) = trace.location.copied_by(word) {
            return Origin::Earlier(Trace { before: writer, location, ..trace });
        }
        if word.register_at(0).map(Location::low_half) != Some(trace.location) {
            return Origin::Unknown;
        }
        if word.llvm_flow() == Flow::Calls
            || matches!(word.mnemonic(), Some("s_getpc_b64" | "s_get_pc_i64"))
        {
            return Origin::Address(self.after(writer, trace.addend));
        }
        match addition(word) {
            Some((register, constant)) => Origin::Earlier(Trace {
                before: writer,
                location: Location::low_half(register),
                addend: trace.addend.wrapping_add(constant),
                ..trace
            }),
            None => Origin::Unknown,
        }
    }

    /// Follows all that goes into each jump's address, as far as copies and scalar arithmetic make it.
    fn find_computations(&self, all: &[usize], jumps: &mut Jumps) {
        let landing: BTreeSet<usize> = jumps.targets.iter().map(|&(jump, _)| jump).collect();
        let mut traces = Vec::new();
        for &jump in all {
            let word = &self.body.words[jump];
            let is_return = word.llvm_flow() == Flow::Leaves
                && address_register(word)
                    .is_some_and(|register| Location::low_half(register).is_return_address());
            let may_stay = landing.contains(&jump) || jumps.unknown.contains(&jump);
            if may_stay || !(is_return || jumps.leaving.contains(&jump)) {
                traces.extend(inputs(word).into_iter().map(|location| Trace {
                    jump,
                    before: jump,
                    location,
                    addend: 0,
                }));
            }
        }
        let mut visited = Visited::new();
        let mut followed = HashSet::new();
        let mut sought_at_unknown_jumps = HashSet::new();
        while let Some(trace) = traces.pop() {
            if !followed.insert((trace.before, trace.location)) {
                continue;
            }
            let pass = |index: usize| {
                jumps.holding.entry(index).or_default().push((trace.location, trace.jump));
            };
            for stop in self.walk(trace, &mut visited, pass) {
                match stop {
                    Stop::Writer(writer) if !self.is_call(writer) => {
                        jumps.computing.insert(writer, trace.jump);
                        let word = &self.body.words[writer];
                        let locations = match trace.location.copied_by(word) {
                            Some(location) => vec![location],
                            None if word.class() == Some(Class::Scalar) => inputs(word),
                            None if is_vector_copy(word) => {
                                Vec::from_iter(word.register_at(1).map(Location::low_half))
                            }
                            None => Vec::new(),
                        };
                        traces.extend(locations.into_iter().map(|location| Trace {
                            before: writer,
                            location,
                            ..trace
                        }));
                    }
                    // Code that no known branch leads to is reached by one of the others.
                    Stop::Entry if sought_at_unknown_jumps.insert(trace.location) => {
                        traces
                            .extend(jumps.unknown.iter().map(|&before| Trace { before, ..trace }));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Where the address of a jump comes from, one step back.
#[derive(Debug)]
enum Origin {
    Address(Address),
    Earlier(Trace),
    /// The caller, or a function that the linker fills in.
    Outside,
    Unknown,
}

/// The register of a jump or call that goes to the address in it.
fn address_register(word: &Inst) -> Option<Register> {
    match word.mnemonic()? {
        "s_setpc_b64" | "s_set_pc_i64" => word.register_at(0),
        "s_swappc_b64" | "s_swap_pc_i64" => word.register_at(1),
        _ => None,
    }
}

fn is_vector_copy(word: &Inst) -> bool {
    matches!(word.mnemonic(), Some("v_readfirstlane_b32" | "v_mov_b32_e32" | "v_mov_b32_e64"))
}

/// What a scalar instruction computes its result from.
fn inputs(word: &Inst) -> Vec<Location> {
    let mut locations = Vec::new();
    for operand in word.operands() {
        if operand.is_read || (word.keeps_destination() && !operand.is_implicit) {
            locations.extend(operand.register().into_iter().flat_map(Location::each_of));
        }
    }
    locations
}
