//! Rules: what to find, and what to put in its place.

mod count;

use std::str::FromStr;

pub use count::Count;

use crate::error::{Error, ErrorKind, Result};
use crate::isa::terascale::{AluOpcode, OpcodeSet, check_same_operands};
use crate::selection::Selection;
use crate::target::{Family, Gpu, Target, TargetFilter};
use crate::text::{Text, suggestion};

/// One rewrite. It parses from `PATTERN => REPLACEMENT`.
///
/// ```
/// use amdpatch::{Rule, Rules};
///
/// let rule: Rule = "BIT_ALIGN_INT => BFI_INT".parse()?;
/// let rules = Rules::from(rule.expect(1..=64));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) name: String,
    pub(crate) selection: Selection,
    pub(crate) expected: Count,
    pub(crate) old: AluOpcode,
    /// Every number that has the name of `old`.
    pub(crate) matches: OpcodeSet,
    pub(crate) new: AluOpcode,
}

impl Rule {
    /// A rule that swaps one TeraScale ALU opcode for another with the same operands.
    pub fn new(pattern: &str, replacement: &str) -> Result<Self> {
        let (old, new) = (opcode(pattern)?, opcode(replacement)?);
        check_same_operands(old, new).map_err(|how| {
            Error::new(
                ErrorKind::InvalidRule,
                format!("the two sides need the same operands: {how}"),
            )
        })?;
        Ok(Self::swap(format!("{} => {}", old.name(), new.name()), old, new))
    }

    fn swap(name: String, old: AluOpcode, new: AluOpcode) -> Self {
        let matches = AluOpcode::all().filter(|opcode| opcode.name() == old.name()).collect();
        Self { name, selection: Selection::all(), expected: Count::default(), old, matches, new }
    }

    /// The built-in rule of this name: `bfi-int`.
    pub fn builtin(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("bfi-int") {
            return Ok(Self::bfi_int());
        }
        let message = format!(
            "no built-in rule is called `{}`; there is bfi-int",
            Text::new(name.as_bytes())
        );
        Err(Error::new(ErrorKind::InvalidRule, message))
    }

    fn bfi_int() -> Self {
        let families = [Family::Evergreen, Family::Cayman].map(TargetFilter::Family);
        Self::swap("bfi-int".into(), AluOpcode::BYTE_ALIGN_INT, AluOpcode::BFI_INT)
            .select(families.into_iter().fold(Selection::all(), Selection::target))
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets how many sites it must have in a file.
    #[must_use]
    pub fn expect(mut self, count: impl Into<Count>) -> Self {
        self.expected = count.into();
        self
    }

    /// Sets the targets and kernels that it is for.
    #[must_use]
    pub fn select(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    pub(crate) fn applies_to(&self, target: Target) -> bool {
        self.selection.has_target(Some(target)) && self.old.exists_on(target.gpu())
    }

    /// The GPUs that it is for, in words.
    pub(crate) fn describe_targets(&self) -> String {
        let applies = |gpu: &Gpu| self.applies_to(Target::from(*gpu));
        let mut names: Vec<String> = (Gpu::all().filter(applies))
            .map(|gpu| match gpu.family() {
                Some(family) if Gpu::all().all(|g| g.family() != Some(family) || applies(&g)) => {
                    family.to_string()
                }
                _ => gpu.to_string(),
            })
            .collect();
        names.dedup();
        if names.is_empty() { "no GPU".into() } else { names.join(", ") }
    }
}

fn opcode(text: &str) -> Result<AluOpcode> {
    let name = text.trim();
    AluOpcode::named(name).ok_or_else(|| {
        let advice = suggestion(name, AluOpcode::all().map(AluOpcode::name));
        let message =
            format!("`{}` is no TeraScale ALU opcode{advice}", Text::new(name.as_bytes()));
        Error::new(ErrorKind::InvalidRule, message)
    })
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (pattern, replacement) = text.split_once("=>").ok_or_else(|| {
            let message =
                "a rule needs `=>` between its two sides, as in 'BYTE_ALIGN_INT => BFI_INT'";
            Error::new(ErrorKind::InvalidRule, message)
        })?;
        Self::new(pattern, replacement)
    }
}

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
}

impl Rules {
    /// Turns every BYTE_ALIGN_INT into BFI_INT, on Evergreen and Cayman.
    ///
    /// A kernel's real uses of `amd_bytealign` are rewritten too, because nothing tells them from
    /// placeholders. [`select`](Self::select) and [`expect`](Self::expect) guard against that.
    pub fn bfi_int() -> Self {
        Rule::bfi_int().into()
    }

    /// Sets how many sites each rule must have in a file.
    #[must_use]
    pub fn expect(mut self, count: impl Into<Count>) -> Self {
        let count = count.into();
        self.list.iter_mut().for_each(|rule| rule.expected = count);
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
