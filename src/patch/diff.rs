//! The instructions that differ between two files.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use crate::error::Result;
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
}

/// Pairs bundles by their order, objects by target, and functions by name.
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
        let (old, new) = (first.objects_of(part)?, second.objects_of(part)?);
        let mut pairs = pair_up(old.iter().map(Object::target), new.iter().map(Object::target));
        // One object on each side that is left over has been retargeted.
        if let (Some(lost), Some(&(None, found)), true) = (
            pairs.iter().position(|pair| pair.1.is_none()),
            pairs.last(),
            pairs.len() == old.len() + 1 && old.len() == new.len(),
        ) {
            pairs[lost].1 = found;
            pairs.pop();
        }
        let mut differences = Vec::new();
        for (one, other) in pairs {
            let place = |objects: &[Object<'_>], index: Option<usize>| {
                index.map(|object| Place { object, target: objects[object].target() })
            };
            let whole = Difference {
                first: place(&old, one),
                second: place(&new, other),
                kernel: None,
                changes: Vec::new(),
            };
            if [whole.first, whole.second]
                .iter()
                .flatten()
                .any(|place| selection.has_target(place.target))
            {
                match one.zip(other) {
                    Some((one, other)) => {
                        differences.extend(diff_objects(&old[one], &new[other], selection, whole)?)
                    }
                    None => differences.push(whole),
                }
            }
        }
        Ok((old.len(), new.len(), differences))
    })?;
    let (mut all, mut before) = (Vec::new(), (0, 0));
    for (old, new, differences) in parts {
        let moved = |place: Option<Place>, by: usize| {
            place.map(|place| Place { object: place.object + by, ..place })
        };
        all.extend(differences.into_iter().map(|one| Difference {
            first: moved(one.first, before.0),
            second: moved(one.second, before.1),
            ..one
        }));
        before = (before.0 + old, before.1 + new);
    }
    Ok(all)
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
    let any_target = selection.on_any_target();
    let (old, new): (Vec<_>, Vec<_>) =
        (old.select(&any_target)?.collect(), new.select(&any_target)?.collect());
    let mut differences = Vec::new();
    for (one, other) in pair_up(old.iter().map(Kernel::name), new.iter().map(Kernel::name)) {
        let (one, other) = (one.map(|index| old[index]), other.map(|index| new[index]));
        if one.map(|kernel| kernel.code()) != other.map(|kernel| kernel.code()) {
            differences.push(Difference {
                first: one.and(whole.first),
                second: other.and(whole.second),
                kernel: one.or(other).map(|kernel| kernel.name().as_bytes().into()),
                changes: one
                    .zip(other)
                    .map_or(Ok(Vec::new()), |(one, other)| changes(one, other))?,
            });
        }
    }
    differences.extend((differences.is_empty() && any_target.is_all()).then_some(whole));
    Ok(differences)
}

/// Code of one length is compared place by place. Otherwise all between the first and the last change is one.
fn changes(old: Kernel<'_>, new: Kernel<'_>) -> Result<Vec<(Vec<Instruction>, Vec<Instruction>)>> {
    let is_aligned = old.code().len() == new.code().len();
    let (old, new): (Vec<_>, Vec<_>) =
        (old.instructions()?.collect(), new.instructions()?.collect());
    // A TeraScale literal is not among an instruction's words.
    let is_same = |(one, other): &(&Instruction, &Instruction)| {
        one.word == other.word
            || (one.words().eq(other.words()) && one.to_string() == other.to_string())
    };
    let size = |run: &[Instruction]| run.iter().map(Instruction::size).sum::<usize>();
    let (mut old, mut new, mut changes) = (&old[..], &new[..], Vec::new());
    loop {
        let same = old.iter().zip(new).take_while(is_same).count();
        (old, new) = (&old[same..], &new[same..]);
        if old.is_empty() && new.is_empty() {
            return Ok(changes);
        }
        let (mut taken, mut sizes) = ((0, 0), (0, 0));
        while is_aligned && (sizes.0 != sizes.1 || taken == (0, 0)) {
            match (old.get(taken.0), new.get(taken.1)) {
                (Some(one), other) if sizes.0 <= sizes.1 || other.is_none() => {
                    (taken.0, sizes.0) = (taken.0 + 1, sizes.0 + size(&[*one]))
                }
                (_, Some(other)) => (taken.1, sizes.1) = (taken.1 + 1, sizes.1 + other.size()),
                _ => break,
            }
        }
        if !is_aligned {
            let same = old.iter().rev().zip(new.iter().rev()).take_while(is_same).count();
            taken = (old.len() - same, new.len() - same);
        }
        changes.push((old[..taken.0].to_vec(), new[..taken.1].to_vec()));
        (old, new) = (&old[taken.0..], &new[taken.1..]);
    }
}
