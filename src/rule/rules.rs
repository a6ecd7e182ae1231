//! Several rules, and what holds for all of them.

use super::Rule;
use super::count::Count;
use crate::position::Address;
use crate::selection::Selection;

/// Rules to apply together, each to the code as it was before any of them.
///
/// ```
/// use amdpatch::{Rules, Selection};
///
/// let rules = Rules::bfi_int().select(Selection::all().kernel("search")).expect(236);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(crate) list: Vec<Rule>,
    pub(crate) selection: Selection,
    pub(crate) allows_partial: bool,
    pub(crate) keeps_size: bool,
    pub(crate) allows_hazards: bool,
    #[cfg(feature = "emulator")]
    pub(crate) verifies: bool,
    /// In order. With none, a site may start anywhere.
    pub(crate) addresses: Vec<Address>,
}

impl Rules {
    /// Turns every BYTE_ALIGN_INT into BFI_INT, on Evergreen and Cayman.
    ///
    /// A kernel's real uses of `amd_bytealign` are rewritten too, because nothing tells them from
    /// placeholders. [`select`](Self::select) and [`expect`](Self::expect) guard against that.
    pub fn bfi_int() -> Self {
        Rule::builtin("bfi-int").into_iter().collect()
    }

    /// Sets how many sites each rule must have in a file.
    #[must_use]
    pub fn expect(mut self, count: impl Into<Count>) -> Self {
        let count = count.into();
        for rule in &mut self.list {
            rule.expected = count;
        }
        self
    }

    /// Keeps all the rules to some targets and kernels, within what each is for.
    #[must_use]
    pub fn select(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    /// Whether a refused site is skipped, instead of failing the whole patch.
    #[must_use]
    pub fn allow_partial(mut self, allow: bool) -> Self {
        self.allows_partial = allow;
        self
    }

    /// Whether a site that would move code, or give a kernel more registers, is refused.
    #[must_use]
    pub fn keep_size(mut self, keep: bool) -> Self {
        self.keeps_size = keep;
        self
    }

    /// Whether replacements are written as they are given, without the waits that they need.
    #[must_use]
    pub fn allow_hazards(mut self, allow: bool) -> Self {
        self.allows_hazards = allow;
        self
    }

    /// Whether both sides of each rewrite are run on made-up values, and a site is refused if they differ.
    /// This is testing, not proof. [`Site::verification`](crate::Site::verification) says what was run.
    #[cfg(feature = "emulator")]
    #[must_use]
    pub fn verify(mut self, verify: bool) -> Self {
        self.verifies = verify;
        self
    }

    /// Keeps all the rules to the site that starts at this address, in each selected object. Each
    /// call adds an address.
    #[must_use]
    pub fn at(mut self, address: Address) -> Self {
        if let Err(place) = self.addresses.binary_search(&address) {
            self.addresses.insert(place, address);
        }
        self
    }

    pub(crate) fn allows_site_at(&self, address: Address) -> bool {
        self.addresses.is_empty() || self.addresses.binary_search(&address).is_ok()
    }
}

impl From<Rule> for Rules {
    fn from(rule: Rule) -> Self {
        Self::from_iter([rule])
    }
}

impl FromIterator<Rule> for Rules {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self { list: rules.into_iter().collect(), ..Self::default() }
    }
}

impl IntoIterator for Rules {
    type Item = Rule;
    type IntoIter = std::vec::IntoIter<Rule>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}
