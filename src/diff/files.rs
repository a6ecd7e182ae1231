//! Comparing two files: their bundles, and the objects of those.

use super::difference::{Difference, Place};
use super::objects::diff_objects;
use super::pair::{Pair, pair_up};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::program::{Object, Program};
use crate::selection::Selection;

/// Pairs bundles by their order, objects by target, and functions by name, and aligns the instructions of
/// each pair. An address that has only moved is no change. Fails if neither file has anything that is
/// selected.
///
/// ```
/// use amdpatch::{Program, Selection};
///
/// # let before = std::fs::read("fixtures/catalyst/sha256-cypress.unpatched.bin")?;
/// # let after = std::fs::read("fixtures/catalyst/sha256-cypress.bin")?;
/// let differences = amdpatch::diff(&Program::parse(&before)?, &Program::parse(&after)?, &Selection::all())?;
/// assert_eq!(differences[0].changes[0].1[0].mnemonic(), Some("BFI_INT"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diff(
    first: &Program<'_>,
    second: &Program<'_>,
    selection: &Selection,
) -> Result<Vec<Difference>> {
    Diff::new().select(selection.clone()).compare(first, second)
}

/// A comparison like [`diff()`], with more choices.
///
/// ```
/// use amdpatch::{Diff, Program, Rule};
///
/// # let before = std::fs::read("fixtures/hsa/mix-gfx1030.co")?;
/// let mut after = before.clone();
/// amdpatch::patch(&mut after, &"global_load_* => $&; s_waitcnt vmcnt(0)".parse::<Rule>()?.into())?;
/// let differences = Diff::new().context(1).compare(&Program::parse(&before)?, &Program::parse(&after)?)?;
/// assert_eq!(differences[0].contexts[0].leading[0].mnemonic(), Some("global_load_dword"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Diff {
    selection: Selection,
    context: Option<usize>,
}

impl Diff {
    /// One of every kernel and helper, with no context.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps it to some targets and kernels.
    #[must_use]
    pub fn select(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    /// Gives each change up to this many unchanged instructions on each side, in
    /// [`Difference::contexts`].
    #[must_use]
    pub fn context(mut self, instructions: usize) -> Self {
        self.context = Some(instructions);
        self
    }

    /// The differences, in the order of the first file. Fails if neither has anything that is selected.
    pub fn compare(&self, first: &Program<'_>, second: &Program<'_>) -> Result<Vec<Difference>> {
        let selection = &self.selection;
        let part_count = first.parts().len().max(second.parts().len());
        let parts = parallel::map(part_count, |(), part| {
            diff_part(&first.objects_of(part)?, &second.objects_of(part)?, self)
        })?;
        if !selection.is_all() && !parts.iter().any(|part| part.has_selected) {
            let message = format!("there are no {selection} in either file");
            return Err(Error::new(ErrorKind::NoMatch, message));
        }

        let mut differences = Vec::new();
        let mut old_objects_before = 0;
        let mut new_objects_before = 0;
        for part in parts {
            for mut difference in part.differences {
                if let Some(place) = &mut difference.first {
                    place.object += old_objects_before;
                }
                if let Some(place) = &mut difference.second {
                    place.object += new_objects_before;
                }
                differences.push(difference);
            }
            old_objects_before += part.old_objects;
            new_objects_before += part.new_objects;
        }
        Ok(differences)
    }
}

/// How one bundle differs. Its objects count from its own first.
struct Part {
    /// How many objects it has in the first file.
    old_objects: usize,
    /// How many it has in the second.
    new_objects: usize,
    has_selected: bool,
    differences: Vec<Difference>,
}

fn diff_part(
    old_objects: &[Object<'_>],
    new_objects: &[Object<'_>],
    options: &Diff,
) -> Result<Part> {
    let Diff { selection, context } = options;
    let mut has_selected = false;
    let mut differences = Vec::new();
    for pair in pair_objects(old_objects, new_objects) {
        let old = pair.old.map(|index| &old_objects[index]);
        let new = pair.new.map(|index| &new_objects[index]);
        if !is_selected([old, new], selection)? {
            continue;
        }
        has_selected = true;
        let whole = Difference::at(place(old_objects, pair.old), place(new_objects, pair.new));
        match (old, new) {
            (Some(old), Some(new)) => {
                differences.extend(diff_objects(old, new, selection, *context, whole)?)
            }
            _ => differences.push(whole),
        }
    }
    Ok(Part {
        old_objects: old_objects.len(),
        new_objects: new_objects.len(),
        has_selected,
        differences,
    })
}

fn place(objects: &[Object<'_>], index: Option<usize>) -> Option<Place> {
    let object = index?;
    Some(Place { object, target: objects[object].target() })
}

fn pair_objects(old: &[Object<'_>], new: &[Object<'_>]) -> Vec<Pair> {
    let mut pairs = pair_up(old.iter().map(Object::target), new.iter().map(Object::target));
    // If each side has just one object left over, the one has been retargeted to the other.
    if old.len() == new.len()
        && pairs.len() == old.len() + 1
        && let Some(only_old) = pairs.iter().position(|pair| pair.new.is_none())
        && let Some(only_new) = pairs.pop()
    {
        pairs[only_old].new = only_new.new;
    }
    pairs
}

/// Whether one of the objects has a selected target, and one has a selected function.
fn is_selected(objects: [Option<&Object<'_>>; 2], selection: &Selection) -> Result<bool> {
    if !objects.iter().flatten().any(|object| selection.has_target(object.target())) {
        return Ok(false);
    }
    if selection.kernels.is_empty() {
        return Ok(true);
    }
    for object in objects.into_iter().flatten() {
        if object.functions()?.any(|function| selection.has_kernel(function.name())) {
            return Ok(true);
        }
    }
    Ok(false)
}
