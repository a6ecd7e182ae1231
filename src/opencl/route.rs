//! Which way a build went.

use std::fmt::{self, Display};

use crate::text::counted;

/// Which way a [`Build`](super::Build) went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// There were no rules, so the program is as the driver built it.
    Plain,
    /// The rules were applied.
    #[non_exhaustive]
    Patched {
        /// How many sites were rewritten.
        sites: usize,
    },
    /// The source was built with the fallback options, and is not patched.
    #[non_exhaustive]
    Fallback {
        /// Why the patched program could not be had.
        reason: String,
    },
}

impl Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain => f.write_str("built, with no rules to apply"),
            Self::Patched { sites } => {
                write!(f, "patched at {}, and reloaded", counted(*sites, "site"))
            }
            Self::Fallback { reason } => {
                write!(f, "built with the fallback options, because: {reason}")
            }
        }
    }
}
