//! The names that problems have.

use super::table::HAZARDS;
use super::traffic::COUNTERS;
use super::{scalar_writes, soft_clause};
use crate::isa::Counter;
use crate::isa::gcn::Erratum;

/// The name of every hazard, counter and erratum that a problem can have. Some come twice.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let rows = HAZARDS.iter().map(|hazard| hazard.about.name);
    let others = [soft_clause::ABOUT.name, scalar_writes::ABOUT.name];
    rows.chain(others).chain(COUNTERS.map(Counter::name)).chain(Erratum::ALL.map(Erratum::name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_every_name() {
        let manual = include_str!("../../../docs/hazards.md");
        for name in super::names() {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
