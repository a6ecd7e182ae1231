//! Places where two lists are almost certainly in step, as in patience diff.
//!
//! Single instructions repeat too often to be anchors, so an anchor is a run of them that each list has
//! just once.

use std::collections::HashMap;
use std::hash::Hash;

use super::myers::Point;

const RUN_LENGTH: usize = 8;

/// The starts of as many anchors as are in the same order in both lists.
pub(super) fn find<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Point> {
    let in_old = unique_runs(old);
    let in_new = unique_runs(new);
    let mut anchors = Vec::new();
    for (index, run) in old.windows(RUN_LENGTH).enumerate() {
        if let Some(&Some(new)) = in_new.get(run)
            && in_old[run].is_some()
        {
            anchors.push(Point { old: index, new });
        }
    }
    longest_rising(&anchors)
}

/// Where each run starts, or `None` if it comes more than once.
fn unique_runs<T: Hash + Eq>(tokens: &[T]) -> HashMap<&[T], Option<usize>> {
    let mut starts = HashMap::new();
    for (index, run) in tokens.windows(RUN_LENGTH).enumerate() {
        starts.entry(run).and_modify(|start| *start = None).or_insert(Some(index));
    }
    starts
}

/// The most points whose new indexes rise. Their old indexes do already.
fn longest_rising(points: &[Point]) -> Vec<Point> {
    // For each length, the point that ends a chain of it as low as can be.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous: Vec<Option<usize>> = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let length = ends.partition_point(|&end| points[end].new < point.new);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut chain = Vec::new();
    let mut next = ends.last().copied();
    while let Some(index) = next {
        chain.push(points[index]);
        next = previous[index];
    }
    chain.reverse();
    chain
}
