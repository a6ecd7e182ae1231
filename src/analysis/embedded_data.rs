//! Data that lies among a function's instructions, and decodes as some.

use std::ops::Range;

use crate::graph::Function;

/// The indexes of what the function takes the address of, but never runs, in order. Each range ends
/// where control next comes in.
pub(crate) fn find_embedded_data(function: &Function) -> Vec<Range<usize>> {
    let body = &function.body;
    let targets =
        function.references().filter_map(|reference| body.index_around(reference.target?));
    let mut starts: Vec<usize> = targets.collect();
    // A call that was not followed may go to any of them.
    if starts.is_empty() || function.unknown_destinations().next().is_some() {
        return Vec::new();
    }
    starts.sort_unstable();

    let mut landings = function.jump_targets();
    landings.extend(function.entries());
    let mut landings: Vec<usize> = landings.iter().filter_map(|&to| body.index_at(to)).collect();
    landings.sort_unstable();

    let mut ranges: Vec<Range<usize>> = Vec::new();
    for start in starts {
        let is_known = ranges.last().is_some_and(|last| last.contains(&start));
        let Err(next) = landings.binary_search(&start) else { continue };
        if !is_known && !is_run_into(function, start) {
            ranges.push(start..landings.get(next).copied().unwrap_or(body.len()));
        }
    }
    ranges
}

/// Whether the last instruction before `index` that is no padding falls through.
fn is_run_into(function: &Function, index: usize) -> bool {
    /// More than any alignment within a function takes.
    const MOST_PADDING: usize = 64;
    let body = &function.body;
    let mut earlier = (index.saturating_sub(MOST_PADDING)..index).rev();
    let previous = earlier.find(|&index| !body.is_padding(index));
    previous.is_none_or(|index| body.insts[index].flow().falls_through())
}
