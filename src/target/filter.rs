//! Choosing objects by their target.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::family::Family;
use super::id::Target;
use crate::error::{Error, Result};

/// A target or a whole family, to select objects by.
///
/// A feature that either side leaves open matches both of its settings.
///
/// ```
/// use amdpatch::TargetFilter;
///
/// assert!("evergreen".parse::<TargetFilter>()?.matches("turks".parse()?));
/// assert!("gfx90a".parse::<TargetFilter>()?.matches("gfx90a:xnack+".parse()?));
/// assert!(!"gfx90a:xnack-".parse::<TargetFilter>()?.matches("gfx90a:xnack+".parse()?));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TargetFilter {
    /// One GPU.
    Target(Target),
    /// Every GPU of a family.
    Family(Family),
}

impl TargetFilter {
    /// Whether code for `target` is selected.
    pub fn matches(self, target: Target) -> bool {
        match self {
            Self::Target(wanted) => wanted.agrees_with(target),
            Self::Family(family) => target.gpu().family() == Some(family),
        }
    }
}

impl Display for TargetFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(target) => target.fmt(f),
            Self::Family(family) => family.fmt(f),
        }
    }
}

impl FromStr for TargetFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Family::named(text.trim()) {
            Some(family) => Ok(Self::Family(family)),
            None => text.parse().map(Self::Target),
        }
    }
}
