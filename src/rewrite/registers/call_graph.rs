//! Which functions of an object run in the same wave, and so share its registers.
//!
//! One function leads to another if it branches to it, calls it, takes its address or runs into it. A
//! jump or call that was not followed leads to every helper.

use std::collections::BTreeSet;
use std::ops::Range;

use super::usage::{KnownUsage, Usage};
use crate::graph::{Destination, Function};
use crate::isa::gcn::Inst;
use crate::isa::{Flow, Op};
use crate::position::Address;
use crate::program::{Kernel, Object};

/// LLVM's calling convention passes arguments in the registers below this, and a kernel may hand some
/// on without ever naming them.
const ARGUMENT_REGISTERS: u16 = 32;

pub(crate) struct CallGraph {
    /// The code of each function, in the order of the object's layout.
    code: Vec<Range<usize>>,
    /// For each function, and then for "any helper", those that lead to it.
    callers: Vec<Vec<usize>>,
    /// For the last name of each function, the registers that it names, if all its instructions are valid.
    own_usage: Vec<Option<Usage>>,
    /// For each function, the registers that it and the functions that it leads to may use.
    reached_usage: Vec<Usage>,
    /// For each function, the registers that a wave which runs it may keep a value in.
    shared_usage: Vec<Usage>,
    /// For each function, whether code that is linked later may lead to it.
    is_open: Vec<bool>,
}

impl CallGraph {
    pub fn of(object: &Object<'_>) -> Self {
        let functions: Vec<Kernel<'_>> = object.functions().into_iter().flatten().collect();
        let code: Vec<_> = functions.iter().map(|kernel| kernel.function.code.clone()).collect();
        let any_helper = functions.len();
        let mut callees = vec![Vec::new(); any_helper + 1];
        let mut usage = vec![Usage::default(); any_helper + 1];
        let mut own_usage = vec![None; any_helper];
        let mut known = KnownUsage::new(code.iter().map(|code| code.len() / 4).sum());
        let mut is_open = vec![false; any_helper + 1];
        // Kernels that are linked later may have any number.
        let given = functions.iter().map(|kernel| kernel.function.resources.vgprs);
        let most_vgprs = if object.is_unlinked() { None } else { given.max().flatten() };
        for (index, &kernel) in functions.iter().enumerate() {
            if kernel.is_helper() {
                callees[any_helper].push(index);
                is_open[index] = object.is_unlinked() && kernel.function.is_global;
            }
            if code.get(index + 1) == Some(&code[index]) {
                // The last name of the code stands for them all.
                callees[index].push(index + 1);
            } else if let Ok(function) = Function::lift(kernel) {
                callees[index] = callees_of(kernel, &function, &functions, &code);
                let (named, is_valid) = known.of(&function.body.insts);
                own_usage[index] = is_valid.then_some(named);
                usage[index] = named.max(unnamed_usage(kernel, &function, is_valid, most_vgprs));
            }
        }

        let mut callers = vec![Vec::new(); any_helper + 1];
        for (caller, callees) in callees.iter().enumerate() {
            for &callee in callees {
                callers[callee].push(caller);
            }
        }
        spread(&mut usage, &callers, Usage::max);
        let reached_usage = usage.clone();
        spread(&mut usage, &callees, Usage::max);
        spread(&mut is_open, &callees, |one, other| one || other);
        Self { code, callers, own_usage, reached_usage, shared_usage: usage, is_open }
    }

    fn index_of(&self, function: Kernel<'_>) -> usize {
        let own = &function.function.code;
        self.code.partition_point(|code| (code.start, code.end) <= (own.start, own.end)) - 1
    }

    /// The index of each function that leads to this one, its own included.
    pub fn reaching(&self, function: Kernel<'_>) -> Vec<usize> {
        let mut found = BTreeSet::new();
        let mut pending = vec![self.index_of(function)];
        while let Some(index) = pending.pop() {
            if found.insert(index) {
                pending.extend(&self.callers[index]);
            }
        }
        found.remove(&self.code.len());
        found.into_iter().collect()
    }

    /// The registers that the function names. `None` if some word of it is no valid instruction.
    pub fn own_usage(&self, function: Kernel<'_>) -> Option<Usage> {
        self.own_usage[self.index_of(function)]
    }

    /// The registers that the function and those that it leads to may use.
    pub fn reached_usage(&self, function: Kernel<'_>) -> Usage {
        self.reached_usage[self.index_of(function)]
    }

    /// The registers that any wave which runs the function may keep a value in.
    pub fn shared_usage(&self, function: Kernel<'_>) -> Usage {
        self.shared_usage[self.index_of(function)]
    }

    /// Whether kernels of other objects may come to run the function, once they are linked.
    pub fn is_open(&self, function: Kernel<'_>) -> bool {
        self.is_open[self.index_of(function)]
    }
}

/// Joins each value into those that `edges` lead to, until nothing changes.
fn spread<T: Copy + PartialEq>(values: &mut [T], edges: &[Vec<usize>], join: fn(T, T) -> T) {
    let mut pending: Vec<usize> = (0..values.len()).collect();
    while let Some(from) = pending.pop() {
        for &to in &edges[from] {
            let joined = join(values[to], values[from]);
            if joined != values[to] {
                values[to] = joined;
                pending.push(to);
            }
        }
    }
}

/// `code` has that of each of `all`. The index after its last stands for any helper.
fn callees_of(
    kernel: Kernel<'_>,
    function: &Function,
    all: &[Kernel<'_>],
    code: &[Range<usize>],
) -> Vec<usize> {
    let body = &function.body;
    let any_helper = code.len();
    let holder = |address: Address| {
        let offset = kernel.function.code.start.wrapping_add(address.distance_from(body.address()));
        let index = code.partition_point(|code| code.start <= offset).checked_sub(1)?;
        if code[index].contains(&offset) { Some(index) } else { None }
    };
    let mut callees = Vec::new();
    for target in function.jump_targets() {
        if !body.contains(target) {
            callees.push(holder(target).unwrap_or(any_helper));
        }
    }
    callees.extend(function.references().filter_map(|reference| holder(reference.target?)));
    if calls_unknown_code(function) {
        callees.push(any_helper);
    }
    let next = code.partition_point(|code| code.start < kernel.function.code.end);
    if all.get(next).is_some_and(|&following| runs_into(function, following)) {
        callees.push(next);
    }
    callees.sort_unstable();
    callees.dedup();
    callees
}

fn calls_unknown_code(function: &Function) -> bool {
    let mut destinations =
        (0..function.body.len()).filter_map(|index| function.destination_of(index));
    destinations
        .any(|destination| matches!(destination, Destination::Unknown | Destination::Linked))
}

/// A kernel with no body is never launched, so one that is all padding runs into nothing. A compiler ends a
/// function with a call or a trap that does not return, and no code goes on from those into a kernel's start.
fn runs_into(function: &Function, following: Kernel<'_>) -> bool {
    let body = &function.body;
    let last =
        (0..body.len()).rfind(|&index| !body.is_padding(index) && body.insts[index].words() != [0]);
    let Some(last) = last.map(|index| &body.insts[index]) else { return false };
    let may_not_return = last.flow() == Flow::Call || last.op() == Some(Op::STrap);
    last.flow().falls_through() && !(may_not_return && following.descriptor().is_some())
}

/// The registers that the function may reach without naming them. `most_vgprs` are those of the object's
/// largest kernel.
fn unnamed_usage(
    kernel: Kernel<'_>,
    function: &Function,
    is_valid: bool,
    most_vgprs: Option<u32>,
) -> Usage {
    let insts = &function.body.insts;
    let mut usage = Usage::default();
    if calls_unknown_code(function) {
        usage.vectors = usage.vectors.max(ARGUMENT_REGISTERS);
        usage.scalars = usage.scalars.max(ARGUMENT_REGISTERS);
        usage.accumulators = u16::MAX;
    }
    // An index may reach any register that the kernel has, and any kernel may run a helper.
    let in_descriptor = kernel.function.resources;
    let all = |count: Option<u32>| count.map_or(u16::MAX, |count| count as u16);
    if !is_valid || insts.iter().any(indexes_vectors) {
        usage.vectors = usage.vectors.max(all(in_descriptor.vgprs.or(most_vgprs)));
        usage.accumulators = u16::MAX;
    }
    if !is_valid || insts.iter().any(indexes_scalars) {
        let given = kernel.resources().unwrap_or_default();
        usage.scalars = usage.scalars.max(all(given.sgprs));
    }
    usage
}

fn indexes_vectors(inst: &Inst) -> bool {
    use Op::*;
    matches!(
        inst.op(),
        Some(VMovreldB32 | VMovrelsB32 | VMovrelsdB32 | VMovrelsd2B32 | VSwaprelB32 | SSetGprIdxOn)
    )
}

fn indexes_scalars(inst: &Inst) -> bool {
    use Op::*;
    matches!(inst.op(), Some(SMovreldB32 | SMovreldB64 | SMovrelsB32 | SMovrelsB64 | SMovrelsd2B32))
}
