//! `s_clause` and `s_delay_alu`, which count instructions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::pairing::{Pairing, skip_fillers};
use super::{Fault, Line, Listing, Tally};

const TRANSCENDENTAL: [&str; 9] =
    ["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_", "v_tanh_", "v_s_"];

/// The indexes of the members of each clause.
fn clauses(listing: &Listing) -> Vec<Range<usize>> {
    let mut clauses = Vec::new();
    for (index, line) in listing.lines.iter().enumerate() {
        if line.mnemonic() == "s_clause" {
            let length = (line.words[0] & 0x3f) as usize + 1;
            clauses.push(index + 1..index + 1 + length);
        }
    }
    clauses
}

/// The members of a new clause all come from one old clause, so they are of one kind, and none is a
/// marker. An old clause that got no marker inside it is still there.
pub fn check_clauses(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    let fault = |first: usize| Fault::Clause { new_address: pairing.new.address_of(first) };
    let new_clauses = HashSet::<_>::from_iter(clauses(pairing.new));
    let mut origins = HashMap::new();
    for members in clauses(pairing.old) {
        for pair in pairing.pairs[members.clone()].iter().flatten() {
            origins.insert(pair.own, members.start);
        }
        let now = pairing.pair_from(members.start).own..pairing.pair_from(members.end - 1).own + 1;
        if now.len() != members.len() {
            tally.split_clauses += 1;
        } else if !new_clauses.contains(&now) {
            return Err(fault(now.start));
        }
        tally.clauses += 1;
    }
    for members in new_clauses {
        let origin = origins.get(&members.start).ok_or(fault(members.start))?;
        for member in members.clone() {
            let is_nop = pairing.new.lines[member].mnemonic() == "s_nop";
            if !is_nop && origins.get(&member) != Some(origin) {
                return Err(fault(members.start));
            }
        }
    }
    Ok(())
}

/// What a delay counts back over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Vector,
    Transcendental,
    /// Cycles, not instructions, so no marker changes the count.
    Cycles,
}

/// One of the two things that a delay waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wait {
    /// The index of the instruction that waits.
    consumer: usize,
    unit: Unit,
    distance: usize,
}

impl Unit {
    fn of(line: &Line) -> Option<Self> {
        if TRANSCENDENTAL.iter().any(|start| line.text.starts_with(start)) {
            Some(Self::Transcendental)
        } else if line.text.starts_with("v_") {
            Some(Self::Vector)
        } else {
            None
        }
    }

    /// The most that a delay can say.
    fn reach(self) -> usize {
        if self == Self::Vector { 4 } else { 3 }
    }
}

/// The text between the brackets of `name(...)`.
fn field<'a>(line: &'a Line, name: &str) -> Option<&'a str> {
    let (_, rest) = line.text.split_once(name)?;
    rest.strip_prefix('(')?.split(')').next()
}

fn waits(listing: &Listing) -> BTreeSet<Wait> {
    let mut waits = BTreeSet::new();
    for (index, line) in listing.lines.iter().enumerate() {
        if line.mnemonic() != "s_delay_alu" {
            continue;
        }
        let skip = match field(line, "instskip") {
            None | Some("SAME") => 0,
            Some("NEXT") => 1,
            Some(other) => other["SKIP_".len()..].parse::<usize>().unwrap() + 1,
        };
        for (name, consumer) in [("instid0", index + 1), ("instid1", index + 1 + skip)] {
            let Some((unit, distance)) = field(line, name).and_then(|id| id.rsplit_once('_'))
            else {
                continue;
            };
            let unit = match unit {
                "VALU_DEP" => Unit::Vector,
                "TRANS32_DEP" => Unit::Transcendental,
                _ => Unit::Cycles,
            };
            let consumer = skip_fillers(listing, consumer);
            waits.insert(Wait { consumer, unit, distance: distance.parse().unwrap() });
        }
    }
    waits
}

/// The index of the instruction that is waited for, counting back in the order of the listing.
fn producer_of(listing: &Listing, wait: Wait) -> Option<usize> {
    if wait.unit == Unit::Cycles {
        return None;
    }
    let mut left = wait.distance;
    for index in (0..wait.consumer).rev() {
        if Unit::of(&listing.lines[index]) == Some(wait.unit) {
            left -= 1;
            if left == 0 {
                return Some(index);
            }
        }
    }
    None
}

/// The new delays, wherever they are, have the old producers and consumers that are still in reach.
pub fn check_delays(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    let mut expected = BTreeSet::new();
    for old in waits(pairing.old) {
        let mut new = Wait { consumer: pairing.pair_from(old.consumer).own, ..old };
        if let Some(producer) = producer_of(pairing.old, old) {
            let between = &pairing.new.lines[pairing.pair_from(producer).own..new.consumer];
            new.distance = between.iter().filter(|line| Unit::of(line) == Some(old.unit)).count();
        }
        tally.waits += 1;
        if new.distance > new.unit.reach() {
            tally.dropped_waits += 1;
        } else {
            tally.recounted_waits += usize::from(new.distance != old.distance);
            expected.insert(new);
        }
    }
    match expected.symmetric_difference(&waits(pairing.new)).next() {
        Some(wait) => Err(Fault::Delay { new_address: pairing.new.address_of(wait.consumer) }),
        None => Ok(()),
    }
}
