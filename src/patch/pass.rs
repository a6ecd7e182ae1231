//! Edits that a program computes, where a rule has a pattern.

use std::rc::Rc;

use super::editor::Editor;
use super::findings::{self, Findings};
use super::objection::Objection;
use super::plan::Plan;
use super::report::{KernelSites, Report};
use super::sites::{self, Proposal, Subject};
use crate::analysis::LazyLiveness;
use crate::container::Change;
use crate::error::Result;
use crate::graph::Function;
use crate::program::{Kernel, Object, Program};
use crate::rewrite::{Growth, Hazards, ObjectRewriter, Rewriter};
use crate::selection::Selection;
use crate::text::Text;

/// A walk over the GCN functions of a file, in which the caller replaces and inserts instructions. Each
/// edit goes through the same checks as a rule's replacement, and is a site of the plan's report.
///
/// ```
/// use amdpatch::{Op, Pass, Program};
///
/// # let bytes = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let program = Program::parse(&bytes)?;
/// let plan = Pass::new("sleep-before-the-end").plan(&program, |editor| {
///     let sleep = editor.parse("s_sleep 1")?;
///     for instruction in editor.function().instructions() {
///         if instruction.op() == Some(Op::SEndpgm) {
///             editor.insert_before(instruction.address(), &[sleep])?;
///         }
///     }
///     Ok(())
/// })?;
/// assert!(plan.report().growth().iter().all(|kernel| kernel.added_bytes() > 0));
/// plan.write_to(Vec::new())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pass {
    name: String,
    selection: Selection,
    allows_partial: bool,
    keeps_size: bool,
    allows_hazards: bool,
}

impl Pass {
    /// One for every kernel and helper. In the report, `name` is that of a rule.
    pub fn new(name: impl AsRef<str>) -> Self {
        let name = Text::new(name.as_ref().as_bytes()).to_string();
        Self {
            name,
            selection: Selection::all(),
            allows_partial: false,
            keeps_size: false,
            allows_hazards: false,
        }
    }

    /// Keeps it to some targets and kernels.
    #[must_use]
    pub fn select(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    /// Whether a refused edit is skipped, instead of failing the whole plan.
    #[must_use]
    pub fn allow_partial(mut self, allow: bool) -> Self {
        self.allows_partial = allow;
        self
    }

    /// Whether an edit that would move code, or give a kernel more registers, is refused.
    #[must_use]
    pub fn keep_size(mut self, keep: bool) -> Self {
        self.keeps_size = keep;
        self
    }

    /// Whether edits are written as they are given, without the waits that they need.
    #[must_use]
    pub fn allow_hazards(mut self, allow: bool) -> Self {
        self.allows_hazards = allow;
        self
    }

    /// Calls `edit` for each selected function, and plans what it asks for. Fails if `edit` does, or an
    /// edit is refused. With the `parallel` feature, several objects may be edited at once.
    pub fn plan<'a>(
        &self,
        program: &Program<'a>,
        edit: impl Fn(&mut Editor<'_>) -> Result<()> + Sync,
    ) -> Result<Plan<'a>> {
        let plan = self.survey(program, edit)?;
        plan.check()?;
        Ok(plan)
    }

    /// Like [`plan`](Self::plan), but gives the report even of edits that will be refused.
    pub fn survey<'a>(
        &self,
        program: &Program<'a>,
        edit: impl Fn(&mut Editor<'_>) -> Result<()> + Sync,
    ) -> Result<Plan<'a>> {
        let fit = findings::fit(self.keeps_size);
        let (found, output) =
            program.rewrite_objects(fit, |object| self.edit_object(object, &edit))?;
        let mut report = Report::of_pass(&self.name);
        for (index, findings) in found.into_iter().enumerate() {
            findings.add_to(&mut report, index);
        }
        let objection = Objection::refused_site(&report, &self.selection, self.allows_partial);
        Ok(Plan { report, output, objection, searched_any: true })
    }

    fn edit_object(&self, object: &Object<'_>, edit: &Edit<'_>) -> Result<(Findings, Change)> {
        let mut findings = Findings::default();
        if !self.selection.has_target(Some(object.known_target()?)) {
            return Ok((findings, Change::default()));
        }
        if object.has_unknown_instructions() {
            findings.is_skipped = true;
            return Ok((findings, Change::default()));
        }
        let mut rewriter = ObjectRewriter::new(object, Growth::of(object, self.keeps_size))?;
        for kernel in object.select(&self.selection)? {
            let sites = edit_function(
                object,
                &mut rewriter,
                kernel,
                edit,
                Hazards::of_patch(self.allows_hazards),
            )?;
            if !sites.records.is_empty() {
                findings.kernels.push(sites);
            }
        }
        let edits = findings.finish(object, rewriter)?;
        Ok((findings, edits.into()))
    }
}

type Edit<'e> = dyn Fn(&mut Editor<'_>) -> Result<()> + Sync + 'e;

fn edit_function(
    object: &Object<'_>,
    rewriter: &mut ObjectRewriter<'_>,
    kernel: Kernel<'_>,
    edit: &Edit<'_>,
    hazards: Hazards<'_>,
) -> Result<KernelSites> {
    let target = object.known_target()?;
    let function = Function::lift(kernel)?;
    let liveness = LazyLiveness::of(&function);
    let mut editor = Editor::new(
        rewriter.function(kernel, &liveness, Vec::new(), target),
        kernel,
        &function,
        target,
    );
    edit(&mut editor).map_err(|error| kernel.locate(error))?;
    let proposals = editor.into_proposals();

    let mut sites = KernelSites::new(&kernel, target);
    if !proposals.is_empty() {
        let subject = Subject { kernel, liveness: &liveness, reserved: &[], target, hazards };
        let as_proposed = |_: &Rewriter<'_>, proposal: &Proposal| Rc::clone(&proposal.outcome);
        sites::rewrite(rewriter, &subject, &proposals, as_proposed, &mut sites);
    }
    Ok(sites)
}
