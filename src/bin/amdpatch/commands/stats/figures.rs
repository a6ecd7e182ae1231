//! Gathering the figures of a file, on all threads.

use amdpatch::{
    InstructionCounter, InstructionCounts, Kernel, KernelOccupancy, LaunchShape, Object, Program,
    Resources, Result, Selection, Target,
};
use rayon::prelude::*;

use crate::output::names::OwnedText;

/// A thread takes at least this many functions at a time, so that its counter pays for itself.
const FUNCTIONS_PER_JOB: usize = 32;

#[derive(Debug)]
pub struct Request {
    pub selection: Selection,
    pub shape: LaunchShape,
    /// Whether each function keeps its counts. In a library they take far more memory than the rest.
    pub keeps_each_count: bool,
}

#[derive(Debug, Default)]
pub struct FileFigures {
    /// Those that have a selected function.
    pub objects: Vec<ObjectFigures>,
    /// How many are left out, since their instructions are not known.
    pub skipped_objects: usize,
    pub totals: Totals,
}

#[derive(Debug, Default)]
pub struct ObjectFigures {
    pub index: usize,
    pub target: Option<Target>,
    pub kernels: Vec<FunctionFigures>,
    pub helpers: Vec<FunctionFigures>,
    pub totals: Totals,
    is_skipped: bool,
}

#[derive(Debug)]
pub struct FunctionFigures {
    pub name: OwnedText,
    pub demangled: Option<OwnedText>,
    pub code_bytes: usize,
    pub instructions: u64,
    pub counts: Option<InstructionCounts>,
    pub resources: Resources,
    pub occupancy: Option<KernelOccupancy>,
}

/// Some code, with the figures of each name that it has.
struct CodeFigures {
    counts: InstructionCounts,
    functions: Vec<FunctionFigures>,
}

/// Code that has several names is in these once.
#[derive(Debug, Default)]
pub struct Totals {
    pub kernels: usize,
    pub helpers: usize,
    pub code_bytes: usize,
    pub counts: InstructionCounts,
}

impl Totals {
    fn add(&mut self, other: &Self) {
        self.kernels += other.kernels;
        self.helpers += other.helpers;
        self.code_bytes += other.code_bytes;
        self.counts.add(&other.counts);
    }
}

impl Request {
    pub fn gather(&self, program: &Program<'_>) -> Result<FileFigures> {
        let mut file = FileFigures::default();
        let objects = program.map_objects(|object| self.gather_object(object))?;
        for (index, object) in objects.into_iter().enumerate() {
            file.skipped_objects += usize::from(object.is_skipped);
            if !object.kernels.is_empty() || !object.helpers.is_empty() {
                file.totals.add(&object.totals);
                file.objects.push(ObjectFigures { index, ..object });
            }
        }
        Ok(file)
    }

    /// The caller fills in the index, which is not known while bundles are opened in parallel.
    fn gather_object(&self, object: &Object<'_>) -> Result<ObjectFigures> {
        let mut figures = ObjectFigures { target: object.target(), ..ObjectFigures::default() };
        if !self.selection.has_target(object.target()) {
            return Ok(figures);
        }
        if object.has_unknown_instructions() {
            figures.is_skipped = true;
            return Ok(figures);
        }
        let mut functions: Vec<Kernel<'_>> = object.kernels()?.chain(object.helpers()?).collect();
        functions.retain(|function| self.selection.has_kernel(function.name()));

        // The metadata is read on first use, which each thread would otherwise do for itself.
        if let Some(first) = functions.first() {
            first.resources()?;
        }

        // Names for the same code are next to each other.
        let codes: Vec<&[Kernel<'_>]> =
            functions.chunk_by(|one, next| std::ptr::eq(one.code(), next.code())).collect();
        let jobs = codes.par_iter().with_min_len(FUNCTIONS_PER_JOB);
        let results: Vec<Result<CodeFigures>> = jobs
            .map_init(InstructionCounter::new, |counter, names| self.gather_code(counter, names))
            .collect();

        for (names, result) in codes.into_iter().zip(results) {
            let CodeFigures { counts, functions } = result?;
            figures.totals.code_bytes += names[0].code().len();
            figures.totals.counts.add(&counts);
            if names[0].is_helper() {
                figures.helpers.extend(functions);
            } else {
                figures.kernels.extend(functions);
            }
        }
        figures.totals.kernels = figures.kernels.len();
        figures.totals.helpers = figures.helpers.len();
        Ok(figures)
    }

    fn gather_code(
        &self,
        counter: &mut InstructionCounter,
        names: &[Kernel<'_>],
    ) -> Result<CodeFigures> {
        let counts = counter.count(names[0])?;
        let mut functions = Vec::new();
        for &function in names {
            functions.push(self.describe(function, &counts)?);
        }
        Ok(CodeFigures { counts, functions })
    }

    fn describe(
        &self,
        function: Kernel<'_>,
        counts: &InstructionCounts,
    ) -> Result<FunctionFigures> {
        Ok(FunctionFigures {
            name: OwnedText::new(function.name()),
            demangled: OwnedText::demangled(function.name()),
            code_bytes: function.code().len(),
            instructions: counts.total(),
            counts: if self.keeps_each_count { Some(counts.clone()) } else { None },
            resources: function.resources()?,
            occupancy: function.occupancy(self.shape)?,
        })
    }
}
