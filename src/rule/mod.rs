//! Rules: what to find, and what to put in its place.

mod build_error;
mod count;
mod data_flow;
mod dependencies;
#[cfg(feature = "rule-files")]
mod file;
mod line;
mod pattern;
mod replacement;

use std::fmt::{self, Display};
use std::str::FromStr;

pub(crate) use build_error::BuildError;
pub use count::Count;
use dependencies::{Broken, Sides};
use line::Mistake;
pub(crate) use pattern::Bindings;
pub use pattern::Pattern;
use replacement::Replacement;
pub(crate) use replacement::Swap;

use crate::error::{Error, ErrorKind, Result};
use crate::isa::Register;
use crate::isa::gcn::{Inst, Machine};
use crate::selection::Selection;
use crate::target::Family::{self, *};
use crate::target::{Target, TargetFilter, describe_gpus};
use crate::text::Text;

/// Each one's name, its two sides, and the GPUs that it is for. From gfx11 on, `v_alignbyte_b32` reads
/// only 16 bits of its last source, so a compiler need not compute the rest.
const BUILTINS: [(&str, &str, &str, &[Family]); 2] = [
    ("bfi-int", "BYTE_ALIGN_INT", "BFI_INT", &[Evergreen, Cayman]),
    ("bfi-gcn", "v_alignbyte_b32", "v_bfi_b32", &[Gfx6, Gfx7, Gfx8, Gfx9, Gfx10]),
];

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
    pub(crate) pattern: Pattern,
    pub(crate) replacement: Replacement,
    pub(crate) swap: Option<Swap>,
}

impl Rule {
    /// A rule from its two sides, which are assembly. docs/rules.md has the syntax.
    pub fn new(pattern: &str, replacement: &str) -> Result<Self> {
        let pattern = Pattern::parse(pattern)?;
        let replacement = Replacement::parse(replacement, &pattern)?;
        Ok(Self::of(pattern, replacement)?)
    }

    fn of(pattern: Pattern, replacement: Replacement) -> Result<Self, Mistake> {
        let swap = replacement.swap(&pattern)?;
        let rule = Self {
            name: String::new(),
            selection: Selection::all(),
            expected: Count::default(),
            pattern,
            replacement,
            swap,
        };
        Ok(Self { name: rule.to_string(), ..rule })
    }

    /// The built-in rules.
    pub fn builtins() -> impl Iterator<Item = Self> {
        BUILTINS.into_iter().filter_map(|(name, ..)| Self::builtin(name).ok())
    }

    /// The built-in rule of this name: `bfi-int` or `bfi-gcn`.
    pub fn builtin(name: &str) -> Result<Self> {
        let Some((name, pattern, replacement, families)) =
            BUILTINS.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(name))
        else {
            let message = format!(
                "no built-in rule is called `{}`; there are {}",
                Text::new(name.as_bytes()),
                BUILTINS.map(|(name, ..)| name).join(" and ")
            );
            return Err(Error::new(ErrorKind::InvalidRule, message));
        };
        let selection = families
            .iter()
            .copied()
            .map(TargetFilter::Family)
            .fold(Selection::all(), Selection::target);
        Ok(Self::new(pattern, replacement)?.named(name).select(selection))
    }

    /// Sets its name in reports, which is otherwise its text.
    #[must_use]
    pub fn named(mut self, name: impl AsRef<str>) -> Self {
        self.name = Text::new(name.as_ref().as_bytes()).to_string();
        self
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
        let exists = || match (&self.swap, Machine::of(target.gpu(), None)) {
            (Some(swap), None) => swap.old.iter().any(|opcode| opcode.exists_on(target.gpu())),
            (None, Some(machine)) => {
                machine.in_each_wave().any(|machine| self.pattern.exists_on(machine))
            }
            _ => false,
        };
        self.selection.has_target(Some(target)) && exists()
    }

    /// Fails if putting `new` in the place of `old` breaks a dependency that the rule does not show.
    /// Gives the registers that end up with another value, and so must not be read afterwards.
    pub(crate) fn check_dependencies(
        &self,
        old: &[Inst],
        new: &[Inst],
    ) -> Result<Vec<Register>, Broken> {
        if old.len() == 1 && new.len() == 1 {
            return Ok(Vec::new());
        }
        let sides = Sides::new(&self.pattern.lines, old, &self.replacement.lines, new);
        sides.check()?;
        Ok(sides.reordered_writes())
    }

    /// Whether it looks for the instruction that a miner's `amd_bytealign` stands for.
    pub(crate) fn seeks_placeholder(&self) -> bool {
        let sought = &self.pattern.lines[0].mnemonic.text;
        BUILTINS.iter().any(|(_, placeholder, ..)| placeholder.eq_ignore_ascii_case(sought))
    }

    /// The GPUs that it is for, in words.
    pub fn describe_targets(&self) -> String {
        describe_gpus(|gpu| self.applies_to(gpu.into()))
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.pattern.lines, &self.replacement.lines]
            .map(|lines| lines.iter().map(line::Line::plain).collect::<Vec<_>>().join("; "));
        write!(f, "{} => {}", Text::new(from.as_bytes()), Text::new(to.as_bytes()))
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (pattern, replacement) = text.split_once("=>").ok_or_else(|| {
            let message =
                "a rule needs `=>` between its two sides, as in 'BYTE_ALIGN_INT => BFI_INT'";
            Error::new(ErrorKind::InvalidRule, message)
        })?;
        // Both sides are read alike, even if only one has several lines.
        let end = if text.trim().contains('\n') { "\n" } else { "" };
        Self::new(&[pattern.trim(), end].concat(), &[replacement.trim(), end].concat())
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
        Rule::builtins().take(1).collect()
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

impl IntoIterator for Rules {
    type Item = Rule;
    type IntoIter = std::vec::IntoIter<Rule>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}
