//! Finding what in one file corresponds to what in the other.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// The indexes of one item in two lists. At least one of the lists has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// Pairs the items that have equal keys. The pairs are in the order of the old list, and then come
/// the items that only the new one has. Items that share a key are paired in order.
pub(super) fn pair_up<K: Hash + Eq>(
    old_keys: impl Iterator<Item = K>,
    new_keys: impl Iterator<Item = K>,
) -> Vec<Pair> {
    let mut unpaired: HashMap<K, VecDeque<usize>> = HashMap::new();
    for (index, key) in new_keys.enumerate() {
        unpaired.entry(key).or_default().push_back(index);
    }
    let mut pairs = Vec::new();
    for (index, key) in old_keys.enumerate() {
        let new = unpaired.get_mut(&key).and_then(VecDeque::pop_front);
        pairs.push(Pair { old: Some(index), new });
    }
    let mut left_over: Vec<usize> = unpaired.into_values().flatten().collect();
    left_over.sort_unstable();
    for index in left_over {
        pairs.push(Pair { old: None, new: Some(index) });
    }
    pairs
}
