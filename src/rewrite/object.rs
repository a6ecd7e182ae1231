//! Rewriting the functions of one object, and making room for those that have grown.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::Range;

use super::growth::Growth;
use super::layout::Image;
use super::object_facts::ObjectFacts;
use super::placement::{self, NewObject};
use super::policy::Hazards;
use super::refusal::Refusal;
use super::registers::{Budget, Needs, RaisedKernel};
use super::replacement::Claim;
use super::rewriter::{NewFunction, Rewriter};
use super::substitute::{NewDescriptor, Substitute};
use crate::analysis::LazyLiveness;
use crate::container::{Edits, RegisterCounts};
use crate::error::Result;
use crate::graph::Function;
use crate::isa::gcn::Machine;
use crate::program::{Kernel, Object};
use crate::target::{Gpu, Target};

pub(crate) struct ObjectRewriter<'a> {
    facts: ObjectFacts<'a>,
    budget: Budget,
    /// Those of the functions that have changed, by where their old bytes start.
    images: BTreeMap<usize, Image>,
    descriptors: Vec<NewDescriptor>,
}

impl<'a> ObjectRewriter<'a> {
    pub fn new(object: &'a Object<'a>, growth: Growth) -> Result<Self> {
        let facts = ObjectFacts::new(object, growth)?;
        Ok(Self {
            facts,
            budget: Budget::default(),
            images: BTreeMap::new(),
            descriptors: Vec::new(),
        })
    }

    /// Has the registers that kernels are given fit another GPU than the object's own.
    pub fn moving_to(mut self, gpu: Gpu) -> Self {
        self.budget.moves_to = Some(gpu);
        self
    }

    /// Whether a function can be run in any other way than by launching it.
    pub fn has_callers(&self, function: Kernel<'_>) -> bool {
        self.facts.has_callers(function)
    }

    /// Whether any code jumps to the first instruction of a kernel, whose graph is `function`.
    pub fn has_jump_to_start(&self, kernel: Kernel<'_>, function: &Function) -> bool {
        let start = kernel.address();
        function.jump_targets().contains(&start)
            || (self.has_callers(kernel) && self.facts.labels().binary_search(&start).is_ok())
    }

    /// Gives each lane of a kernel so many bytes of scratch memory.
    pub fn grant_scratch(&mut self, kernel: Kernel<'_>, bytes: u32) {
        self.budget.grant_scratch(&self.facts, kernel, bytes);
    }

    /// The kernels that have got more registers so far, in file order.
    pub fn raised(&self) -> Vec<RaisedKernel<'a>> {
        self.budget.raised(&self.facts)
    }

    /// Starts on a function. `liveness` is that of `kernel`, and `claims` has every site that will be
    /// asked for, in order and with no overlap. The new code is for `target`.
    pub fn function<'f>(
        &'f self,
        kernel: Kernel<'f>,
        liveness: &'f LazyLiveness<'f>,
        claims: Vec<Claim<'f>>,
        target: Target,
    ) -> Rewriter<'f> {
        Rewriter::new(&self.facts, &self.budget, kernel, liveness, claims, target)
    }

    /// Keeps what a rewriter has made of `kernel`.
    pub fn add(&mut self, kernel: Kernel<'_>, function: NewFunction) {
        self.budget.grant(&self.facts, kernel, function.needs);
        self.images.insert(function.image.old.start, function.image);
    }

    /// Puts other code, which is for `machine`, in the place of a whole function.
    /// Where the object cannot grow, it must be as long as the old, and keep the places that tables name.
    pub fn substitute(&mut self, old: Kernel<'_>, machine: Machine, mut new: Substitute) {
        new.has_moved &= self.facts.growth == Growth::Allowed;
        self.images.insert(old.function.code.start, Image::of_substitute(old, machine, new));
    }

    /// The kernel that has it must get no registers from this rewriter.
    pub fn replace_descriptor(&mut self, descriptor: NewDescriptor) {
        self.descriptors.push(descriptor);
    }

    /// Gives these registers to every kernel that can run `function`.
    pub fn require(&mut self, function: Kernel<'_>, counts: RegisterCounts) -> Result<(), Refusal> {
        self.budget.check(&self.facts, function, counts)?;
        self.budget.grant(&self.facts, function, Needs { counts, named_agprs: 0 });
        Ok(())
    }

    /// The object with all its new functions. If that fails, none of them can be kept.
    pub fn finish(mut self) -> Result<NewObject<'a>, Refusal> {
        let keeps_tables = self.budget.is_empty() && self.descriptors.is_empty();
        if keeps_tables && !self.images.values().any(|image| image.has_moved) {
            return Ok(NewObject::in_place(self.overwrite()));
        }
        let mut functions = Vec::new();
        for aliases in
            self.facts.functions.chunk_by(|one, other| one.function.code == other.function.code)
        {
            let kernel = aliases[0];
            let image = match self.images.entry(kernel.function.code.start) {
                Entry::Occupied(entry) if entry.get().old == kernel.function.code => entry.remove(),
                _ => self.image_of_unchanged(kernel)?,
            };
            functions.push((kernel, image));
        }
        placement::place(self.facts.object, &functions, self.raised(), self.descriptors)
    }

    fn image_of_unchanged(&self, kernel: Kernel<'a>) -> Result<Image, Refusal> {
        let function = Function::lift(kernel)?;
        let liveness = LazyLiveness::of(&function);
        let target = self.facts.object.known_target()?;
        Ok(self.function(kernel, &liveness, Vec::new(), target).finish(Hazards::Allow)?.image)
    }

    /// The runs of words that differ, where nothing has moved.
    fn overwrite(&self) -> Edits {
        const WORD: usize = 4;
        let mut edits = Edits::default();
        for image in self.images.values() {
            let old = &self.facts.object.buffer()[image.old.clone()];
            let words = old.chunks(WORD).zip(image.bytes.chunks(WORD));
            let mut run_start = 0;
            for (index, (old, new)) in words.enumerate() {
                if old == new {
                    overwrite_run(&mut edits, image, run_start..WORD * index);
                    run_start = WORD * (index + 1);
                }
            }
            overwrite_run(&mut edits, image, run_start..image.bytes.len());
        }
        edits
    }
}

fn overwrite_run(edits: &mut Edits, image: &Image, run: Range<usize>) {
    if !run.is_empty() {
        edits.overwrite(image.old.start + run.start, &image.bytes[run]);
    }
}
