//! The instructions that differ between two files.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

mod settings;

pub use settings::Setting;

use crate::error::{Error, ErrorKind, Result};
use crate::isa::Instruction;
use crate::parallel;
use crate::program::{Kernel, Object, Program};
use crate::selection::Selection;
use crate::target::Target;

/// Which object of a file something is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Its index, in file order.
    pub object: usize,
    /// Its target.
    pub target: Option<Target>,
}

/// How one function differs, or an object as a whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Where it is in the first file, if it is there.
    pub first: Option<Place>,
    /// Where it is in the second.
    pub second: Option<Place>,
    /// The function's name. With none, the object is in one file only, or differs outside its code.
    pub kernel: Option<Box<[u8]>>,
    /// Runs of instructions in the first file, each with those that the second has instead.
    pub changes: Vec<(Vec<Instruction>, Vec<Instruction>)>,
    /// What the kernel's descriptor or metadata sets differently.
    pub settings: Vec<Setting>,
}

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
    let parts = parallel::map(first.parts().len().max(second.parts().len()), |(), part| {
        diff_part(&first.objects_of(part)?, &second.objects_of(part)?, selection)
    })?;
    if !selection.is_all() && !parts.iter().any(|part| part.has_selected) {
        return Err(Error::new(
            ErrorKind::NoMatch,
            format!("there are no {selection} in either file"),
        ));
    }
    let mut all = Vec::new();
    let mut objects_before = [0, 0];
    for part in parts {
        for mut difference in part.differences {
            for (place, before) in
                [&mut difference.first, &mut difference.second].into_iter().zip(objects_before)
            {
                if let Some(place) = place {
                    place.object += before;
                }
            }
            all.push(difference);
        }
        objects_before[0] += part.objects[0];
        objects_before[1] += part.objects[1];
    }
    Ok(all)
}

/// How one bundle differs. Its objects count from its own first.
struct Part {
    /// How many objects it has in each file.
    objects: [usize; 2],
    has_selected: bool,
    differences: Vec<Difference>,
}

fn diff_part(old: &[Object<'_>], new: &[Object<'_>], selection: &Selection) -> Result<Part> {
    let mut part =
        Part { objects: [old.len(), new.len()], has_selected: false, differences: Vec::new() };
    for (one, other) in pair_objects(old, new) {
        let place = |objects: &[Object<'_>], object: usize| Place {
            object,
            target: objects[object].target(),
        };
        let whole = Difference {
            first: one.map(|index| place(old, index)),
            second: other.map(|index| place(new, index)),
            kernel: None,
            changes: Vec::new(),
            settings: Vec::new(),
        };
        let pair = [one.map(|index| &old[index]), other.map(|index| &new[index])];
        if !is_selected(pair, selection)? {
            continue;
        }
        part.has_selected = true;
        match pair {
            [Some(one), Some(other)] => {
                part.differences.extend(diff_objects(one, other, selection, whole)?)
            }
            _ => part.differences.push(whole),
        }
    }
    Ok(part)
}

fn pair_objects(old: &[Object<'_>], new: &[Object<'_>]) -> Vec<(Option<usize>, Option<usize>)> {
    let mut pairs = pair_up(old.iter().map(Object::target), new.iter().map(Object::target));
    // One object on each side that is left over has been retargeted.
    if old.len() == new.len()
        && pairs.len() == old.len() + 1
        && let Some(lost) = pairs.iter().position(|pair| pair.1.is_none())
        && let Some((_, found)) = pairs.pop()
    {
        pairs[lost].1 = found;
    }
    pairs
}

fn is_selected(pair: [Option<&Object<'_>>; 2], selection: &Selection) -> Result<bool> {
    if !pair.iter().flatten().any(|object| selection.has_target(object.target())) {
        return Ok(false);
    } else if selection.kernels.is_empty() {
        return Ok(true);
    }
    for object in pair.into_iter().flatten() {
        if object.functions()?.any(|function| selection.has_kernel(function.name())) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The indexes of items with equal keys, in the order of the first list, and then what is left of the second.
fn pair_up<K: Hash + Eq>(
    first: impl Iterator<Item = K>,
    second: impl Iterator<Item = K>,
) -> Vec<(Option<usize>, Option<usize>)> {
    let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
    second.enumerate().for_each(|(index, key)| waiting.entry(key).or_default().push_back(index));
    let mut pairs: Vec<_> = first
        .enumerate()
        .map(|(index, key)| (Some(index), waiting.get_mut(&key).and_then(VecDeque::pop_front)))
        .collect();
    let mut left: Vec<_> =
        waiting.into_values().flatten().map(|index| (None, Some(index))).collect();
    left.sort_unstable();
    pairs.append(&mut left);
    pairs
}

fn diff_objects(
    old: &Object<'_>,
    new: &Object<'_>,
    selection: &Selection,
    whole: Difference,
) -> Result<Vec<Difference>> {
    if old.bytes() == new.bytes() {
        return Ok(Vec::new());
    }
    let is_wanted = |function: &Kernel<'_>| selection.has_kernel(function.name());
    let old: Vec<_> = old.functions()?.filter(is_wanted).collect();
    let new: Vec<_> = new.functions()?.filter(is_wanted).collect();
    let mut differences = Vec::new();
    let mut compared_code = None;
    for (one, other) in pair_up(old.iter().map(Kernel::name), new.iter().map(Kernel::name)) {
        let one = one.map(|index| old[index]);
        let other = other.map(|index| new[index]);
        let mut difference = Difference {
            first: one.and(whole.first),
            second: other.and(whole.second),
            kernel: one.or(other).map(|kernel| kernel.name().as_bytes().into()),
            ..whole.clone()
        };
        if let Some((one, other)) = one.zip(other) {
            // Code with several names is compared once, but each name has a descriptor of its own.
            let code = Some([one, other].map(|kernel| kernel.function.code.clone()));
            let differs_in_code = code != compared_code && one.code() != other.code();
            compared_code = code;
            if differs_in_code {
                difference.changes = changes(one, other)?;
            }
            difference.settings = settings::changed(one, other)?;
            if !differs_in_code && difference.settings.is_empty() {
                continue;
            }
        }
        differences.push(difference);
    }
    if differences.is_empty() && selection.kernels.is_empty() {
        differences.push(whole);
    }
    Ok(differences)
}

/// Code of one length is compared place by place. Otherwise all between the first and the last change is one.
fn changes(old: Kernel<'_>, new: Kernel<'_>) -> Result<Vec<(Vec<Instruction>, Vec<Instruction>)>> {
    let is_aligned = old.code().len() == new.code().len();
    let old: Vec<_> = old.instructions()?.collect();
    let new: Vec<_> = new.instructions()?.collect();
    // A TeraScale literal is not among an instruction's words.
    let is_same = |(one, other): &(&Instruction, &Instruction)| {
        one.word == other.word
            || (one.words().eq(other.words()) && one.to_string() == other.to_string())
    };
    let mut old = &old[..];
    let mut new = &new[..];
    let mut changes = Vec::new();
    loop {
        let same = old.iter().zip(new).take_while(is_same).count();
        old = &old[same..];
        new = &new[same..];
        if old.is_empty() && new.is_empty() {
            return Ok(changes);
        }
        let (old_count, new_count) = if is_aligned {
            counts_to_common_boundary(old, new)
        } else {
            let same = old.iter().rev().zip(new.iter().rev()).take_while(is_same).count();
            (old.len() - same, new.len() - same)
        };
        changes.push((old[..old_count].to_vec(), new[..new_count].to_vec()));
        old = &old[old_count..];
        new = &new[new_count..];
    }
}

/// How many instructions of each run pass before both are at the same offset again.
fn counts_to_common_boundary(old: &[Instruction], new: &[Instruction]) -> (usize, usize) {
    let mut old_count = 0;
    let mut new_count = 0;
    let mut old_size = 0;
    let mut new_size = 0;
    while old_size != new_size || old_count + new_count == 0 {
        if let Some(instruction) = old.get(old_count)
            && (old_size <= new_size || new_count == new.len())
        {
            old_count += 1;
            old_size += instruction.size();
        } else if let Some(instruction) = new.get(new_count) {
            new_count += 1;
            new_size += instruction.size();
        } else {
            break;
        }
    }
    (old_count, new_count)
}
