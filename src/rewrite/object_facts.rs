//! What the checks on one function need to know of the others in its object.

use std::cell::{OnceCell, RefCell};
use std::ptr;

use super::growth::Growth;
use super::registers::call_graph::CallGraph;
use super::registers::usage::Usage;
use crate::analysis::hazards::{Arrivals, Checker, Survey};
use crate::container::{RegisterCounts, Resources};
use crate::error::Result;
use crate::graph::Function;
use crate::isa::{Flow, Instruction};
use crate::position::Address;
use crate::program::{Kernel, Object};
use crate::selection::Selection;
use crate::target::Family;

/// Each fact is found when it is first needed. A function whose tables cannot be read adds nothing,
/// since that is reported where it is selected.
pub(super) struct ObjectFacts<'a> {
    pub object: &'a Object<'a>,
    /// Its kernels and helpers, in file order.
    pub functions: Vec<Kernel<'a>>,
    pub growth: Growth,
    labels: OnceCell<Vec<Address>>,
    entries: OnceCell<Vec<Address>>,
    least_resources: OnceCell<Resources>,
    least_counts: OnceCell<RegisterCounts>,
    has_helpers: OnceCell<bool>,
    call_graph: OnceCell<CallGraph>,
    checker: RefCell<Checker>,
    survey: OnceCell<Option<Survey>>,
}

impl<'a> ObjectFacts<'a> {
    pub fn new(object: &'a Object<'a>, growth: Growth) -> Result<Self> {
        Ok(Self {
            object,
            functions: object.functions()?.collect(),
            growth,
            labels: OnceCell::new(),
            entries: OnceCell::new(),
            least_resources: OnceCell::new(),
            least_counts: OnceCell::new(),
            has_helpers: OnceCell::new(),
            call_graph: OnceCell::new(),
            checker: RefCell::new(Checker::new(Vec::from_iter(object.target()))),
            survey: OnceCell::new(),
        })
    }

    /// It knows the hazards of the object's own target.
    pub fn checker(&self) -> &RefCell<Checker> {
        &self.checker
    }

    /// The old code as it is, with none of its problems taken to be mended.
    fn survey(&self) -> Option<&Survey> {
        let make = || {
            let functions = self.object.select(&Selection::all()).ok()?.collect::<Vec<_>>();
            Survey::of(self.object, &functions, &mut self.checker.borrow_mut(), &|_| false).ok()
        };
        self.survey.get_or_init(make).as_ref()
    }

    /// What a function's callers and callees leave under way for it.
    pub fn arrivals_at(&self, function: Kernel<'_>) -> Option<&Arrivals> {
        Some(&self.survey()?.function(function)?.arrivals)
    }

    /// The old instruction at an offset from the start of the object, once arrivals have been asked for.
    pub fn instruction_at(&self, offset: u32) -> Option<Instruction> {
        self.survey.get()?.as_ref()?.instruction_at(self.object, offset)
    }

    pub fn call_graph(&self) -> &CallGraph {
        self.call_graph.get_or_init(|| CallGraph::of(self.object))
    }

    /// The registers that a function names, if the call graph has found them already, and all its
    /// instructions to be valid.
    pub fn known_usage(&self, function: Kernel<'_>) -> Option<Usage> {
        self.call_graph.get()?.own_usage(function)
    }

    /// Whether it is a helper for the kernels of other objects, in one that has none of its own.
    pub fn has_only_unknown_callers(&self, function: Kernel<'_>) -> bool {
        let has_kernels = self.object.kernels().into_iter().flatten().next().is_some();
        !has_kernels && self.call_graph().is_open(function)
    }

    /// The place of one of its functions among them.
    pub fn index_of(&self, function: Kernel<'_>) -> usize {
        let start = function.function.code.start;
        let first = self.functions.partition_point(|own| own.function.code.start < start);
        let mut aliases = self.functions[first..].iter();
        first + aliases.position(|own| ptr::eq(own.function, function.function)).unwrap_or(0)
    }

    /// Whether code other than its own may lead to a function.
    pub fn has_callers(&self, function: Kernel<'_>) -> bool {
        let is_other = |index: usize| self.functions[index].function.code != function.function.code;
        function.is_helper() || self.call_graph().reaching(function).into_iter().any(is_other)
    }

    /// The kernels that can run a function, each with its index among the functions.
    pub fn kernels_reaching(&self, function: Kernel<'_>) -> Vec<(usize, Kernel<'a>)> {
        let mut kernels = Vec::new();
        for index in self.call_graph().reaching(function) {
            if !self.functions[index].is_helper() {
                kernels.push((index, self.functions[index]));
            }
        }
        kernels
    }

    /// The registers that both the descriptor and the metadata give a function. For a helper, that is
    /// the least of any kernel.
    pub fn counts_of(&self, function: Kernel<'_>) -> RegisterCounts {
        if !function.is_helper() {
            return counts_of(function);
        }
        *self.least_counts.get_or_init(|| {
            let kernels = self.functions.iter().filter(|function| !function.is_helper());
            kernels.map(|&kernel| counts_of(kernel)).reduce(least_of).unwrap_or_default()
        })
    }

    /// Every address that any function jumps to, computes or has a relocation for, in order.
    pub fn labels(&self) -> &[Address] {
        self.labels.get_or_init(|| {
            let mut labels = Vec::new();
            for kernel in self.object.select(&Selection::all()).into_iter().flatten() {
                if let Ok(function) = Function::lift(kernel) {
                    add_labels(&function, &mut labels);
                }
            }
            labels.sort_unstable();
            labels
        })
    }

    /// The addresses other than functions' starts where the object is entered, in order.
    pub fn entries(&self) -> &[Address] {
        self.entries.get_or_init(|| {
            let mut entries = Vec::new();
            for kernel in self.object.functions().into_iter().flatten() {
                entries.extend(kernel.other_entries());
            }
            entries.sort_unstable();
            entries
        })
    }

    /// Whether its kernels may share their registers with other functions.
    pub fn has_helpers(&self) -> bool {
        *self
            .has_helpers
            .get_or_init(|| self.object.helpers().into_iter().flatten().next().is_some())
    }

    /// The registers that a function runs with. For a helper, that is the least of any kernel.
    pub fn given_to(&self, function: Kernel<'_>) -> Resources {
        if function.is_helper() {
            *self.least_resources.get_or_init(|| self.find_least_resources())
        } else {
            resources_of(function)
        }
    }

    fn find_least_resources(&self) -> Resources {
        let mut kernels = self.object.kernels().into_iter().flatten();
        let Some(first) = kernels.next() else { return Resources::default() };
        let mut least = resources_of(first);
        for kernel in kernels {
            let own = resources_of(kernel);
            least.vgprs = least.vgprs.min(own.vgprs);
            least.agprs = least.agprs.min(own.agprs);
            least.sgprs = least.sgprs.min(own.sgprs);
        }
        least
    }
}

fn add_labels(function: &Function, labels: &mut Vec<Address>) {
    let body = &function.body;
    labels.extend(function.jump_targets());
    labels.extend(function.references().filter_map(|reference| reference.target));
    labels.extend(body.relocations.iter().filter_map(|relocation| relocation.symbol));
    for (index, inst) in body.insts.iter().enumerate() {
        if inst.flow() != Flow::Call {
            continue;
        }
        // A callee within the function follows no convention, and may do anything with this address.
        let Some(callee) = function.destination_of(index) else { continue };
        if callee.addresses().iter().any(|&address| body.contains(address)) {
            labels.push(body.address_of(index + 1));
        }
    }
}

/// The descriptor's counts where there is one, since those are what the GPU gives.
fn resources_of(kernel: Kernel<'_>) -> Resources {
    let in_descriptor = kernel.function.resources;
    if in_descriptor.vgprs.is_some() {
        in_descriptor
    } else {
        kernel.resources().unwrap_or_default()
    }
}

fn counts_of(kernel: Kernel<'_>) -> RegisterCounts {
    let in_descriptor = resources_of(kernel);
    let in_metadata = kernel.resources().unwrap_or_default();
    let least = |one: Option<u32>, other: Option<u32>| one.into_iter().chain(other).min();
    let has_all_scalars =
        kernel.machine().ok().flatten().is_some_and(|machine| machine.family >= Family::Gfx10);
    let without_count = if has_all_scalars { u32::MAX } else { 0 };
    RegisterCounts {
        vgprs: least(in_descriptor.vgprs, in_metadata.vgprs).unwrap_or(0),
        agprs: least(in_descriptor.agprs, in_metadata.agprs).unwrap_or(0),
        sgprs: least(in_descriptor.sgprs, in_metadata.sgprs).unwrap_or(without_count),
        ..RegisterCounts::default()
    }
}

fn least_of(one: RegisterCounts, other: RegisterCounts) -> RegisterCounts {
    RegisterCounts {
        vgprs: one.vgprs.min(other.vgprs),
        agprs: one.agprs.min(other.agprs),
        sgprs: one.sgprs.min(other.sgprs),
        ..RegisterCounts::default()
    }
}
