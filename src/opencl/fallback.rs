//! Whether a build with the fallback options still has the placeholder, as `-D BFI_INT=0` leaves it in
//! a source that tests `#ifdef BFI_INT`.

use std::collections::BTreeSet;

use super::binary::{code_for, parse_for};
use super::device::Device;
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
        if self.has_placeholder(first, binary) {
            let message = "the fallback options still build the placeholder, so that kernel would be wrong; \
                give options that leave it out, such as none where the source tests #ifdef";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }

    fn has_placeholder(&self, first: Option<&[u8]>, binary: &[u8]) -> bool {
        let sites = self.count_sites(self.rules, binary).unwrap_or(0);
        let Some(first) = first else {
            return sites > 0 && self.keeps_macros();
        };
        match self.count_sites(self.rules, first) {
            // Real uses of the instruction are in both builds, and placeholders only in the first.
            Some(first_sites) => first_sites > 0 && sites >= first_sites,
            // The rules are not for this device, so they cannot say what a placeholder is here.
            None => self.has_same_code(first, binary) && self.is_suspect(binary),
        }
    }

    /// Whether only a comparison with the first build can show that the binary has no placeholder.
    pub fn is_suspect(&self, binary: &[u8]) -> bool {
        self.keeps_macros()
            || self.has_sites(self.rules, binary)
            || self.has_sites(&Rule::builtins().collect(), binary)
    }

    fn has_sites(&self, rules: &Rules, binary: &[u8]) -> bool {
        self.count_sites(rules, binary).is_some_and(|sites| sites > 0)
    }

    /// `None` if the rules cannot search the binary.
    fn count_sites(&self, rules: &Rules, binary: &[u8]) -> Option<usize> {
        let program = parse_for(self.device, binary).ok()?;
        let plan = Plan::survey(&program, rules).ok()?;
        if !plan.searched_any {
            return None;
        }
        Some(plan.report().sites().count())
    }

    fn has_same_code(&self, first: &[u8], second: &[u8]) -> bool {
        if first == second {
            return true;
        }
        let Ok(first_code) = code_for(self.device, first) else { return false };
        let Ok(second_code) = code_for(self.device, second) else { return false };
        first_code == second_code
    }

    /// Whether the fallback options define every macro that the first ones do, whatever its value.
    fn keeps_macros(&self) -> bool {
        let first = defined_macros(self.first_options);
        !first.is_empty() && first.is_subset(&defined_macros(self.options))
    }
}

/// The names in options such as `-D A` and `-DB=1`.
fn defined_macros(options: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut words = options.split_whitespace();
    while let Some(word) = words.next() {
        let definition = if word == "-D" { words.next() } else { word.strip_prefix("-D") };
        if let Some(definition) = definition {
            let (name, _value) = definition.split_once('=').unwrap_or((definition, ""));
            names.insert(name);
        }
    }
    names
}
