//! What the checks on one function need to know of the others in its object.

use std::cell::OnceCell;

use crate::container::Resources;
use crate::graph::Function;
use crate::isa::Flow;
use crate::position::Address;
use crate::program::{Kernel, Object};
use crate::selection::Selection;

/// Each fact is found when it is first needed. A function whose tables cannot be read adds nothing,
/// since that is reported where it is selected.
pub(crate) struct ObjectFacts<'a> {
    object: &'a Object<'a>,
    labels: OnceCell<Vec<Address>>,
    entries: OnceCell<Vec<Address>>,
    least_resources: OnceCell<Resources>,
    has_helpers: OnceCell<bool>,
}

impl<'a> ObjectFacts<'a> {
    pub fn new(object: &'a Object<'a>) -> Self {
        Self {
            object,
            labels: OnceCell::new(),
            entries: OnceCell::new(),
            least_resources: OnceCell::new(),
            has_helpers: OnceCell::new(),
        }
    }

    /// Every address that any function jumps to, computes or has a relocation for, in order.
    pub(super) fn labels(&self) -> &[Address] {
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
    pub(super) fn entries(&self) -> &[Address] {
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
    pub(super) fn has_helpers(&self) -> bool {
        *self
            .has_helpers
            .get_or_init(|| self.object.helpers().into_iter().flatten().next().is_some())
    }

    /// The registers that a function runs with. For a helper, that is the least of any kernel.
    pub(super) fn given_to(&self, function: Kernel<'_>) -> Resources {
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
