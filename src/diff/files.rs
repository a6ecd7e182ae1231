//! Comparing two files: their bundles, the objects of those, and the functions of those.

use super::difference::{Difference, Place};
use super::pair::{Pair, pair_up};
use super::{code, settings};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::program::{Kernel, Object, Program};
use crate::selection::Selection;

/// Pairs bundles by their order, objects by target, and functions by name. Fails if neither file has
/// anything that is selected.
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
    let part_count = first.parts().len().max(second.parts().len());
    let parts = parallel::map(part_count, |(), part| {
        diff_part(&first.objects_of(part)?, &second.objects_of(part)?, selection)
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
    selection: &Selection,
) -> Result<Part> {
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
            (Some(old), Some(new)) => differences.extend(diff_objects(old, new, selection, whole)?),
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

fn selected_functions<'a>(
    object: &'a Object<'_>,
    selection: &Selection,
) -> Result<Vec<Kernel<'a>>> {
    Ok(object.functions()?.filter(|function| selection.has_kernel(function.name())).collect())
}

/// `whole` has the objects' places. It is the result if they differ only outside their functions.
fn diff_objects(
    old: &Object<'_>,
    new: &Object<'_>,
    selection: &Selection,
    whole: Difference,
) -> Result<Vec<Difference>> {
    if old.bytes() == new.bytes() {
        return Ok(Vec::new());
    }
    let old_functions = selected_functions(old, selection)?;
    let new_functions = selected_functions(new, selection)?;
    let pairs =
        pair_up(old_functions.iter().map(Kernel::name), new_functions.iter().map(Kernel::name));

    let mut differences = Vec::new();
    let mut last_code = None;
    for pair in pairs {
        let old = pair.old.map(|index| old_functions[index]);
        let new = pair.new.map(|index| new_functions[index]);
        let mut difference = Difference::at(old.and(whole.first), new.and(whole.second));
        if let (Some(old), Some(new)) = (old, new) {
            // Code with several names is compared once, but each name has a descriptor of its own.
            let code = Some([old.function.code.clone(), new.function.code.clone()]);
            let differs_in_code = code != last_code && old.code() != new.code();
            last_code = code;
            if differs_in_code {
                difference.changes = code::changed(old, new)?;
            }
            difference.settings = settings::changed(old, new)?;
            if !differs_in_code && difference.settings.is_empty() {
                continue;
            }
        }
        difference.kernel = old.or(new).map(|function| function.name().as_bytes().into());
        differences.push(difference);
    }
    if differences.is_empty() && selection.kernels.is_empty() {
        differences.push(whole);
    }
    Ok(differences)
}
