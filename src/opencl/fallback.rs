//! Whether a build with the fallback options still has the placeholder, as `-D BFI_INT=0` leaves it in
//! a source that tests `#ifdef BFI_INT`.

use std::collections::BTreeSet;

use super::Device;
use super::load::{code_of, parse_for};
use crate::error::{Error, ErrorKind, Result};
use crate::patch::Plan;
use crate::rule::{Rule, Rules};

/// A build that could not be patched, and is to be replaced.
#[derive(Debug)]
pub(super) struct Fallback<'a> {
    pub device: &'a Device,
    pub rules: &'a Rules,
    pub first_options: &'a str,
    pub options: &'a str,
}

impl Fallback<'_> {
    /// Fails if `binary`, which the fallback options gave, is the placeholder kernel again. `first` is
    /// what the first options gave, if they built.
    pub fn check(&self, first: Option<&[u8]>, binary: &[u8]) -> Result<()> {
        let sites = self.sites(self.rules, binary);
        let has_placeholder = match first {
            None => sites > Some(0) && self.keeps_macros(),
            Some(first) => match self.sites(self.rules, first) {
                // Real uses of the instruction are in both builds, and placeholders only in the first.
                Some(before) => before > 0 && sites >= Some(before),
                // The rules are not for this device, so they cannot say what a placeholder is here.
                None => self.has_same_code(first, binary) && self.is_suspect(binary),
            },
        };
        if has_placeholder {
            let message = "the fallback options still build the placeholder, so that kernel would be wrong; \
                give options that leave it out, such as none where the source tests #ifdef";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }

    /// Whether only a comparison with the first build can show that the binary has no placeholder.
    pub fn is_suspect(&self, binary: &[u8]) -> bool {
        self.keeps_macros()
            || self.sites(self.rules, binary) > Some(0)
            || self.sites(&Rule::builtins().collect(), binary) > Some(0)
    }

    /// `None` if the rules cannot search the binary.
    fn sites(&self, rules: &Rules, binary: &[u8]) -> Option<usize> {
        let plan = Plan::survey(&parse_for(self.device, binary).ok()?, rules).ok()?;
        plan.searched_any.then(|| plan.report().sites().count())
    }

    fn has_same_code(&self, first: &[u8], second: &[u8]) -> bool {
        let code = |binary| code_of(&parse_for(self.device, binary).ok()?).ok();
        first == second || code(first).is_some_and(|first| Some(first) == code(second))
    }

    /// Whether the fallback options define every macro that the first ones do, whatever its value.
    fn keeps_macros(&self) -> bool {
        let first = macros(self.first_options);
        !first.is_empty() && first.is_subset(&macros(self.options))
    }
}

fn macros(options: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut words = options.split_whitespace();
    while let Some(word) = words.next() {
        let definition = if word == "-D" { words.next() } else { word.strip_prefix("-D") };
        names.extend(definition.and_then(|definition| definition.split('=').next()));
    }
    names
}
