//! How many sites a rule expects.

use std::fmt::{self, Display};
use std::ops::{RangeFrom, RangeInclusive};
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};
use crate::text::Text;

/// A number of sites, or a range of them that includes both ends. The default is `1..`.
///
/// ```
/// use amdpatch::Count;
///
/// assert!("64..128".parse::<Count>()?.contains(128));
/// assert_eq!("236".parse::<Count>()?, Count::from(236));
/// assert_eq!("0..".parse::<Count>()?, Count::from(0..));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    pub(super) least: usize,
    pub(super) most: Option<usize>,
}

impl Count {
    /// Whether `sites` is as expected.
    pub fn contains(self, sites: usize) -> bool {
        self.least <= sites && self.most.is_none_or(|most| sites <= most)
    }
}

impl Default for Count {
    fn default() -> Self {
        Self::from(1..)
    }
}

impl From<usize> for Count {
    fn from(sites: usize) -> Self {
        Self::from(sites..=sites)
    }
}

impl From<RangeFrom<usize>> for Count {
    fn from(range: RangeFrom<usize>) -> Self {
        Self { least: range.start, most: None }
    }
}

impl From<RangeInclusive<usize>> for Count {
    fn from(range: RangeInclusive<usize>) -> Self {
        Self { least: *range.start(), most: Some(*range.end()) }
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.most {
            None => write!(f, "{}..", self.least),
            Some(most) if most == self.least => write!(f, "{most}"),
            Some(most) => write!(f, "{}..{most}", self.least),
        }
    }
}

impl FromStr for Count {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match parse(text) {
            Some(count) if count.contains(count.least) => Ok(count),
            _ => {
                let text = Text::new(text.as_bytes());
                let message =
                    format!("`{text}` is not a count; write one like 236, 64..128, 1.. or 0..");
                Err(Error::new(ErrorKind::InvalidArgument, message))
            }
        }
    }
}

fn parse(text: &str) -> Option<Count> {
    let count = match text.trim().split_once("..") {
        None => Count::from(number(text)?),
        Some((least, "")) => Count::from(number(least)?..),
        Some(("", most)) => Count::from(0..=number(most)?),
        Some((least, most)) => Count::from(number(least)?..=number(most)?),
    };
    Some(count)
}

fn number(digits: &str) -> Option<usize> {
    digits.trim().parse().ok()
}
