//! What a rewrite does about hazards.

use std::cell::RefCell;

use crate::analysis::hazards::{Arrivals, Checker, Conflict};

#[derive(Clone, Copy)]
pub(crate) enum Hazards<'a> {
    /// The code is written as it was given.
    Allow,
    /// Those that the old code did not have are mended, or else the sites that make them are refused.
    MendNew,
    /// Each that has a remedy is mended.
    MendAll(Wanted<'a>),
}

impl Hazards<'_> {
    pub fn of_patch(allows_hazards: bool) -> Self {
        if allows_hazards { Self::Allow } else { Self::MendNew }
    }
}

/// How a survey found the problems of a function, so that they can be found again in its draft.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub checker: &'a RefCell<Checker>,
    pub arrivals: &'a Arrivals,
    pub counts: &'a dyn Fn(&Conflict) -> bool,
}
