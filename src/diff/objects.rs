//! Comparing the functions of two objects.

use super::difference::Difference;
use super::pair::{Pair, pair_up};
use super::reach::Sides;
use super::side::Side;
use super::{changes, links, settings};
use crate::error::Result;
use crate::parallel;
use crate::program::{Kernel, Object};
use crate::selection::Selection;

/// A function that at least one of the objects has.
#[derive(Clone, Copy)]
struct Job<'a> {
    old: Option<Kernel<'a>>,
    new: Option<Kernel<'a>>,
    /// Code with several names is compared once, but each name has a descriptor of its own.
    is_alias: bool,
}

/// `whole` has the objects' places. It is the result if they differ only outside their functions.
pub(super) fn diff_objects<'a>(
    old: &'a Object<'a>,
    new: &'a Object<'a>,
    selection: &Selection,
    context: Option<usize>,
    whole: Difference,
) -> Result<Vec<Difference>> {
    if old.bytes() == new.bytes() {
        return Ok(Vec::new());
    }
    let old = Side::read(old)?;
    let new = Side::read(new)?;
    let pairs =
        pair_up(old.functions.iter().map(Kernel::name), new.functions.iter().map(Kernel::name));
    let sides = Sides::new(old, new, &pairs);
    let jobs = selected_jobs(&sides, &pairs, selection);

    // The metadata is read on first use, which each thread would otherwise do for itself.
    if let Some(job) = jobs.iter().find(|job| job.old.is_some_and(|old| !old.is_helper()))
        && let (Some(old), Some(new)) = (job.old, job.new)
    {
        old.described()?;
        new.described()?;
    }
    let found = parallel::map(jobs.len(), |(), index| {
        diff_functions(&sides, jobs[index], context, &whole)
    })?;
    let mut differences: Vec<Difference> = found.into_iter().flatten().map(|one| *one).collect();
    if differences.is_empty() && selection.kernels.is_empty() {
        differences.push(whole);
    }
    Ok(differences)
}

fn selected_jobs<'a>(sides: &Sides<'a>, pairs: &[Pair], selection: &Selection) -> Vec<Job<'a>> {
    let mut jobs = Vec::new();
    let mut last_code = None;
    for pair in pairs {
        let old = pair.old.map(|index| sides.old.functions[index]);
        let new = pair.new.map(|index| sides.new.functions[index]);
        if !old.or(new).is_some_and(|function| selection.has_kernel(function.name())) {
            continue;
        }
        let mut is_alias = false;
        if let (Some(old), Some(new)) = (old, new) {
            let code = Some([&old.function.code, &new.function.code]);
            is_alias = code == last_code;
            last_code = code;
        }
        jobs.push(Job { old, new, is_alias });
    }
    jobs
}

/// `None` if the two are the same. Most are, so a difference is boxed.
fn diff_functions<'a>(
    sides: &Sides<'a>,
    Job { old, new, is_alias }: Job<'a>,
    context: Option<usize>,
    whole: &Difference,
) -> Result<Option<Box<Difference>>> {
    let mut difference = Difference::at(old.and(whole.first), new.and(whole.second));
    if let (Some(old), Some(new)) = (old, new) {
        let mut has_other_bytes = false;
        if !is_alias && !is_plainly_same(sides, old, new)? {
            changes::add(&mut difference, sides, &sides.align(old, new)?, context);
            // A TeraScale kernel can have bytes that are in no instruction, and nothing says what they are.
            has_other_bytes = old.machine()?.is_none() && old.code() != new.code();
        }
        difference.settings = settings::changed(old, new)?;
        if difference.changes.is_empty() && difference.settings.is_empty() && !has_other_bytes {
            return Ok(None);
        }
    }
    difference.kernel = old.or(new).map(|function| function.name().as_bytes().into());
    Ok(Some(Box::new(difference)))
}

/// Whether the two have the same bytes, which depend on nothing else.
fn is_plainly_same(sides: &Sides<'_>, old: Kernel<'_>, new: Kernel<'_>) -> Result<bool> {
    if old.code() != new.code() {
        return Ok(false);
    }
    if !can_be_decoded(old) || !can_be_decoded(new) {
        return Ok(true);
    }
    Ok(old.machine()? == new.machine()?
        && !links::has_fixups(new, &sides.new.map)
        && links::is_self_contained(old, &sides.old.map)?)
}

fn can_be_decoded(function: Kernel<'_>) -> bool {
    function.object.target().is_some() && !function.object.has_unknown_instructions()
}
