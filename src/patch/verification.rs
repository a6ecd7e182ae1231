//! What came of running both sides of a rewrite.

/// What came of running both sides of a rewrite on made-up values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verification {
    /// They agreed on all the values that were tried, which is no proof that they always do.
    Passed,
    /// They did not, so the site is refused. Its refusal has the inputs and both results.
    Differs,
    /// They could not be run, for this reason. The site is rewritten all the same.
    Untested(Box<str>),
}

impl Verification {
    /// `passed`, `differs` or `untested`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Differs => "differs",
            Self::Untested(_) => "untested",
        }
    }
}
