//! Rules: what to find, and what to put in its place.

mod bindings;
mod build;
mod build_error;
#[cfg(feature = "opencl")]
mod cache_key;
mod condition;
mod count;
mod data_flow;
mod dependencies;
#[cfg(feature = "rule-files")]
mod file;
mod item;
mod line;
mod mistake;
mod pattern;
mod replacement;
mod rules;
mod swap;
mod temporaries;
mod term;

use std::fmt::{self, Display};
use std::str::FromStr;

pub(crate) use bindings::Bindings;
pub(crate) use build_error::BuildError;
pub use count::Count;
use dependencies::{Broken, Sides};
pub use pattern::Pattern;
use replacement::Replacement;
pub use rules::Rules;
pub(crate) use swap::Swap;

use crate::error::{Error, ErrorKind, Result};
use crate::isa::Register;
use crate::isa::gcn::{Inst, Machine, Sequence};
use crate::selection::Selection;
use crate::target::Family::{self, *};
use crate::target::{Gpu, Target, TargetFilter, describe_gpus};
use crate::text::Text;

struct Builtin {
    name: &'static str,
    pattern: &'static str,
    replacement: &'static str,
    families: &'static [Family],
}

const BUILTINS: [Builtin; 2] = [
    Builtin {
        name: "bfi-int",
        pattern: "BYTE_ALIGN_INT",
        replacement: "BFI_INT",
        families: &[Evergreen, Cayman],
    },
    // From gfx11 on, `v_alignbyte_b32` reads only 16 bits of its last source, so a compiler need not
    // compute the rest.
    Builtin {
        name: "bfi-gcn",
        pattern: "v_alignbyte_b32",
        replacement: "v_bfi_b32",
        families: &[Gfx6, Gfx7, Gfx8, Gfx9, Gfx10],
    },
];

/// One rewrite. It parses from `PATTERN => REPLACEMENT`, or `PATTERN where CONDITIONS => REPLACEMENT`.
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
        let swap = Swap::of(&pattern, &replacement)?;
        Ok(Self::of(pattern, replacement, swap))
    }

    fn of(pattern: Pattern, replacement: Replacement, swap: Option<Swap>) -> Self {
        let rule = Self {
            name: String::new(),
            selection: Selection::all(),
            expected: Count::default(),
            pattern,
            replacement,
            swap,
        };
        Self { name: rule.to_string(), ..rule }
    }

    /// The built-in rules.
    pub fn builtins() -> impl Iterator<Item = Self> {
        BUILTINS.iter().filter_map(|builtin| Self::builtin(builtin.name).ok())
    }

    /// The built-in rule of this name: `bfi-int` or `bfi-gcn`.
    pub fn builtin(name: &str) -> Result<Self> {
        let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name))
        else {
            let message = format!(
                "no built-in rule is called `{}`; there are {}",
                Text::new(name.as_bytes()),
                BUILTINS.map(|builtin| builtin.name).join(" and ")
            );
            return Err(Error::new(ErrorKind::InvalidRule, message));
        };
        let mut selection = Selection::all();
        for &family in builtin.families {
            selection = selection.target(TargetFilter::Family(family));
        }
        Ok(Self::new(builtin.pattern, builtin.replacement)?.named(builtin.name).select(selection))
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
        self.selection.has_target(Some(target)) && self.exists_on(target.gpu())
    }

    /// Whether the GPU has the instructions that it looks for.
    fn exists_on(&self, gpu: Gpu) -> bool {
        match (&self.swap, Machine::of(gpu, None)) {
            (Some(swap), None) => swap.old.iter().any(|opcode| opcode.exists_on(gpu)),
            (None, Some(machine)) => {
                machine.in_each_wave().any(|machine| self.pattern.exists_on(machine))
            }
            _ => false,
        }
    }

    /// Fails if putting `new` in the place of `old` breaks a dependency that the rule does not show.
    /// Gives the registers that end up with another value, and so must not be read afterwards.
    pub(crate) fn check_dependencies(
        &self,
        old: &[Inst],
        new: &Sequence,
    ) -> Result<Vec<Register>, Broken> {
        Sides::compare(&self.pattern.lines, old, &self.replacement.lines, new)
    }

    /// Whether it looks for the instruction that a miner's `amd_bytealign` stands for.
    pub(crate) fn seeks_placeholder(&self) -> bool {
        let sought = &self.pattern.lines[0].mnemonic.text;
        BUILTINS.iter().any(|builtin| builtin.pattern.eq_ignore_ascii_case(sought))
    }

    /// The GPUs that it is for, in words.
    pub fn describe_targets(&self) -> String {
        describe_gpus(|gpu| self.applies_to(gpu.into()))
    }
}

/// The same as [`Rule::check_dependencies`], for instructions that a program has computed. It is taken
/// to mean every register that they name.
pub(crate) fn check_computed(old: &[Inst], new: &Sequence) -> Result<Vec<Register>, Broken> {
    Sides::compare(&[], old, &[], new)
}

impl Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.pattern.on_one_line();
        let to = self.replacement.on_one_line();
        write!(f, "{} => {}", Text::new(from.as_bytes()), Text::new(to.as_bytes()))
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((pattern, replacement)) = text.split_once("=>") else {
            let message =
                "a rule needs `=>` between its two sides, as in 'BYTE_ALIGN_INT => BFI_INT'";
            return Err(Error::new(ErrorKind::InvalidRule, message));
        };
        // Both sides are read alike, even if only one has several lines.
        let end = if text.trim().contains('\n') { "\n" } else { "" };
        Self::new(&[pattern.trim(), end].concat(), &[replacement.trim(), end].concat())
    }
}
