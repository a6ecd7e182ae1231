//! Checking the functions of one object, with what each leaves under way for the others.
//!
//! Each function is first checked alone. Then its departures become arrivals of its callees and its
//! callers, and those are checked again, until no arrival grows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::checker::Checker;
use super::conflict::{Conflict, Origin, Problem};
use super::routine::{Exit, ExitKind, Routine};
use super::state::Shared;
use super::walk::{Arrivals, Blind, Exits};
use crate::error::Result;
use crate::graph::{Body, Function};
use crate::isa::gcn::{Inst, Machine, Walk};
use crate::isa::{Flow, Instruction};
use crate::limits::HAZARD_ROUNDS;
use crate::position::Address;
use crate::program::{Kernel, Object};

/// A problem, with its instructions.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub problem: Problem,
    pub first: Option<Instruction>,
    pub second: Instruction,
}

/// Why some of a function was not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    UnknownWord(Address),
    UnknownJump(Address),
    TooComplex,
}

/// What was found in one function.
#[derive(Debug)]
pub(crate) struct Surveyed {
    /// Its bytes in the object's buffer.
    pub code: Range<usize>,
    address: Address,
    machine: Option<Machine>,
    pub problems: Vec<Located>,
    pub doubt: Option<Doubt>,
    pub arrivals: Arrivals,
    /// Each exit that control reaches, with what is under way there.
    departures: Vec<(Exit, Shared)>,
    /// For each place where it is entered, the positions of the exits that it can leave by for good.
    last_exits: BTreeMap<usize, Vec<usize>>,
}

/// An instruction of one of the functions of a survey.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    function: usize,
    position: usize,
}

/// The functions of an object in file order, under one name each.
#[derive(Debug)]
pub(crate) struct Survey {
    pub functions: Vec<Surveyed>,
    /// The instruction at each offset of the object's buffer that an exit leads to.
    places: BTreeMap<usize, Option<Place>>,
}

impl Survey {
    /// Checks `kernels`, which are in file order. `counts` says whether a conflict is a problem.
    pub fn of(
        object: &Object<'_>,
        kernels: &[Kernel<'_>],
        checker: &mut Checker,
        counts: &dyn Fn(&Conflict) -> bool,
    ) -> Result<Self> {
        let mut survey = Self { functions: Vec::new(), places: BTreeMap::new() };
        for &kernel in kernels {
            survey.functions.push(Surveyed::new(kernel)?);
        }
        let mut stale: BTreeSet<usize> = (0..survey.functions.len()).collect();
        for _ in 0..HAZARD_ROUNDS {
            for index in stale {
                survey.check(object, index, kernels[index], checker, counts)?;
            }
            survey.find_places(object);
            stale = survey.hand_on();
            if stale.is_empty() {
                break;
            }
        }
        for index in stale {
            survey.functions[index].doubt = Some(Doubt::TooComplex);
        }
        Ok(survey)
    }

    /// What was found in a function, if that was among those checked.
    pub fn function(&self, kernel: Kernel<'_>) -> Option<&Surveyed> {
        let code = &kernel.function.code;
        let key = |own: &Surveyed| (own.code.start, own.code.end);
        let index = self.functions.binary_search_by_key(&(code.start, code.end), key).ok()?;
        Some(&self.functions[index])
    }

    /// The instruction at an offset from the start of the object.
    pub fn instruction_at(&self, object: &Object<'_>, offset: u32) -> Option<Instruction> {
        let in_buffer = object.span.range.start + offset as usize;
        let holder = &self.functions[self.holder_of(in_buffer)?];
        let inst = Inst::decode(holder.machine?, &object.buffer()[in_buffer..holder.code.end]);
        Some(Instruction::gcn(holder.address.plus(in_buffer - holder.code.start), inst))
    }

    /// The function that has a byte of the object's buffer.
    fn holder_of(&self, offset: usize) -> Option<usize> {
        let after = self.functions.partition_point(|own| own.code.start <= offset);
        let index = after.checked_sub(1)?;
        if self.functions[index].code.contains(&offset) { Some(index) } else { None }
    }

    fn check(
        &mut self,
        object: &Object<'_>,
        index: usize,
        kernel: Kernel<'_>,
        checker: &mut Checker,
        counts: &dyn Fn(&Conflict) -> bool,
    ) -> Result<()> {
        let function = Function::lift(kernel)?;
        let body = &function.body;
        let routine = Routine::of(&function);
        let arrivals = &self.functions[index].arrivals;
        let outcome =
            checker.check(&routine, arrivals, Exits::Followed, &mut |conflict| counts(conflict));

        let problems = outcome
            .problems
            .into_iter()
            .map(|problem| self.locate(object, problem, body))
            .collect();
        let start = kernel.function.code.start - object.span.range.start;
        let own = &mut self.functions[index];
        own.problems = problems;
        own.doubt = doubt_about(&function, outcome.blind);
        own.departures.clear();
        for (position, mut shared) in outcome.departures {
            shared.leave_function(|position| (start + body.offset_of(position)) as u32);
            own.departures.extend(routine.exit_at(position).map(|exit| (exit.clone(), shared)));
        }
        if own.last_exits.is_empty() {
            own.last_exits = last_exits(&routine);
        }
        Ok(())
    }

    fn locate(&self, object: &Object<'_>, problem: Problem, body: &Body) -> Located {
        let first = match problem.conflict.first {
            Some(Origin::Here(position)) => Some(body.instruction(position as usize)),
            Some(Origin::At(offset)) => self.instruction_at(object, offset),
            None => None,
        };
        Located { first, second: body.instruction(problem.conflict.second), problem }
    }

    /// Turns every departure into arrivals, and gives the functions whose arrivals have grown.
    fn hand_on(&mut self) -> BTreeSet<usize> {
        let mut arrivals: Vec<(Place, Shared)> = Vec::new();
        let mut at_ends: BTreeMap<Place, Shared> = BTreeMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            for (exit, shared) in &function.departures {
                for target in self.targets_of(index, exit) {
                    if exit.kind != ExitKind::Call {
                        arrivals.push((target, shared.clone()));
                        continue;
                    }
                    arrivals.push((target, shared.clone().inherited()));
                    let at_end = at_ends.entry(target).or_insert_with(|| self.at_end_of(target));
                    let after_call = Place { function: index, position: exit.position + 1 };
                    arrivals.push((after_call, at_end.returned_to(shared)));
                }
            }
        }
        let mut grown = BTreeSet::new();
        for (Place { function, position }, shared) in arrivals {
            let own = &mut self.functions[function].arrivals;
            if !shared.is_empty() && own.entry(position).or_default().join(&shared) {
                grown.insert(function);
            }
        }
        grown
    }

    /// What may be under way when a call of `entry` returns.
    fn at_end_of(&self, entry: Place) -> Shared {
        let mut at_end = Shared::default();
        let mut seen = BTreeSet::from([entry]);
        let mut entries = vec![entry];
        while let Some(Place { function, position }) = entries.pop() {
            let own = &self.functions[function];
            let reached = own.last_exits.get(&position);
            for (exit, shared) in &own.departures {
                match exit.kind {
                    _ if reached.is_some_and(|all| all.binary_search(&exit.position).is_err()) => {}
                    ExitKind::Call => {}
                    ExitKind::Return => _ = at_end.join(shared),
                    ExitKind::Jump => {
                        entries.extend(
                            self.targets_of(function, exit).filter(|&next| seen.insert(next)),
                        );
                    }
                }
            }
        }
        at_end
    }

    fn targets_of(&self, function: usize, exit: &Exit) -> impl Iterator<Item = Place> {
        exit.targets
            .iter()
            .filter_map(move |&address| *self.places.get(&self.offset_of(function, address))?)
    }

    /// Where an address that a function uses is in the object's buffer.
    fn offset_of(&self, function: usize, address: Address) -> usize {
        let own = &self.functions[function];
        own.code.start.wrapping_add(address.distance_from(own.address))
    }

    /// Finds the instruction at each target that is new, with one walk over each function that has any.
    fn find_places(&mut self, object: &Object<'_>) {
        let mut wanted: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            for &address in function.departures.iter().flat_map(|(exit, _)| &exit.targets) {
                let offset = self.offset_of(index, address);
                if !self.places.contains_key(&offset)
                    && let Some(holder) = self.holder_of(offset)
                {
                    wanted.entry(holder).or_default().insert(offset);
                }
            }
        }
        for (function, offsets) in wanted {
            let own = &self.functions[function];
            let Some(machine) = own.machine else { continue };
            let code = &object.buffer()[own.code.clone()];
            let mut walk = Walk::new(code, machine).map(|(start, _)| start).enumerate().peekable();
            for offset in offsets {
                let in_kernel = offset - own.code.start;
                while walk.next_if(|&(_, start)| start < in_kernel).is_some() {}
                let found = walk.next_if(|&(_, start)| start == in_kernel);
                self.places.insert(offset, found.map(|(position, _)| Place { function, position }));
            }
        }
    }
}

impl Surveyed {
    fn new(kernel: Kernel<'_>) -> Result<Self> {
        Ok(Self {
            code: kernel.function.code.clone(),
            address: kernel.address(),
            machine: kernel.machine()?,
            problems: Vec::new(),
            doubt: None,
            arrivals: Arrivals::new(),
            departures: Vec::new(),
            last_exits: BTreeMap::new(),
        })
    }
}

fn doubt_about(function: &Function, blind: Option<Blind>) -> Option<Doubt> {
    let body = &function.body;
    match blind {
        Some(Blind::UnknownWord(position)) => Some(Doubt::UnknownWord(body.address_of(position))),
        Some(Blind::TooComplex) => Some(Doubt::TooComplex),
        None if function.findings.has_given_up => Some(Doubt::TooComplex),
        None => {
            let mut unknown = function.unknown_destinations();
            let jump = unknown.find(|&index| body.insts[index].flow() != Flow::Call)?;
            let doubt = Doubt::UnknownJump(body.address_of(jump));
            if function.only_returns_unseen() { None } else { Some(doubt) }
        }
    }
}

/// For each callee of a function that has several, the positions of the exits that it reaches, in order.
/// One that is left out may reach any.
fn last_exits(routine: &Routine<'_>) -> BTreeMap<usize, Vec<usize>> {
    let mut all = BTreeMap::new();
    let callees = BTreeSet::from_iter(routine.callees.iter().copied());
    if callees.len() + routine.launches.len() < 2 {
        return all;
    }
    let mut steps_left = 2 * routine.insts.len();
    for callee in callees {
        let mut seen = BTreeSet::new();
        let mut next = vec![callee];
        while let Some(position) = next.pop() {
            if position >= routine.insts.len() || !seen.insert(position) {
                continue;
            }
            let Some(fewer) = steps_left.checked_sub(1) else { return all };
            steps_left = fewer;
            next.extend(routine.targets_of(position));
            if routine.insts[position].flow().falls_through() {
                next.push(position + 1);
            }
        }
        seen.retain(|&position| routine.exit_at(position).is_some());
        all.insert(callee, Vec::from_iter(seen));
    }
    all
}
