//! The shape of a recipe: how some vector operations are done with others.
//!
//! Most are assembly, in which these names stand for registers, constants and modifiers:
//!
//! | Name | Is |
//! |---|---|
//! | `$d` | The result |
//! | `$a`, `$b`, `$c` | The sources, with their modifiers. `$c` is the old result of an operation such as `v_fmac_f32` |
//! | `$d.lo`, `$a.hi` | One word of a 64-bit operand |
//! | `%v0` to `%v2`, `%m0` | Temporaries: vector registers, and a mask of lanes |
//! | `$clamp`, `$out` | The old instruction's `clamp`; that and its output scale |
//!
//! A source that `$d` overwrites before its last use is copied first. An instruction with a modifier that
//! its recipe does not take is not lowered.

use super::caveat::Caveat;
use super::code::Code;
use super::line::{Attempt, Unfit};
use super::mode::Setting;
use super::term::Term;
use crate::isa::modifier::OperandFlags;
use crate::isa::{Modifier, Op};

const SOURCES: [&str; 3] = ["$a", "$b", "$c"];
const VECTOR_TEMPORARIES: [&str; 3] = ["%v0", "%v1", "%v2"];
const MASK_TEMPORARY: &str = "%m0";

pub(super) type Steps = fn(&mut Code<'_>, &mut Operands) -> Attempt;

#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub ops: &'static [Op],
    definition: Definition,
    pub result: ResultSize,
    mode: Option<Setting>,
    caveat: Option<Caveat>,
}

#[derive(Clone, Copy)]
enum Definition {
    Assembly(&'static str),
    Steps(Steps),
}

/// How much of its register the old instruction writes. `op_sel` says which part, and a recipe gives it
/// in the low bits of `$d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResultSize {
    Whole,
    Half,
    /// Its sources are halves too, which a recipe also gets in their low bits.
    HalfFromHalves,
    Byte,
}

/// What a recipe is given of the old instruction.
#[derive(Clone, Debug)]
pub(super) struct Operands {
    pub op: Op,
    pub result: Term,
    pub sources: Vec<Term>,
    /// Whether each source was an inline constant.
    pub are_inline: Vec<bool>,
    /// Those that nothing has taken yet.
    pub modifiers: Vec<Modifier>,
}

impl Operands {
    pub fn first_sources<const COUNT: usize>(&self) -> Attempt<[Term; COUNT]> {
        self.sources.first_chunk().copied().ok_or(Unfit)
    }

    /// Removes the first modifier of which `read` makes something.
    pub fn take<T>(&mut self, read: impl Fn(Modifier) -> Option<T>) -> Option<T> {
        let place = self.modifiers.iter().position(|&modifier| read(modifier).is_some())?;
        read(self.modifiers.remove(place))
    }

    /// Removes the modifiers that are wanted, and gives their text.
    pub fn take_text(&mut self, is_wanted: impl Fn(Modifier) -> bool) -> String {
        let taken = self.modifiers.extract_if(.., |modifier| is_wanted(*modifier));
        taken.map(|modifier| format!(" {modifier}")).collect()
    }

    pub fn take_clamp(&mut self) -> String {
        self.take_text(|modifier| modifier == Modifier::Clamp)
    }

    /// Its `clamp` and its output scale.
    pub fn take_output_modifiers(&mut self) -> String {
        self.take_text(|modifier| matches!(modifier, Modifier::Clamp | Modifier::OutputScale(_)))
    }

    /// Removes a modifier such as `op_sel`, and gives its flag for each source.
    pub fn take_flags(&mut self, kind: fn(OperandFlags) -> Modifier) -> Option<[bool; 3]> {
        use Modifier::{NegHi, NegLo, OpSel, OpSelHi};
        self.take(|modifier| match modifier {
            OpSel(flags) | OpSelHi(flags) | NegLo(flags) | NegHi(flags)
                if kind(flags) == modifier =>
            {
                Some([0, 1, 2].map(|source| flags.is_set(source)))
            }
            _ => None,
        })
    }
}

impl Recipe {
    pub const fn assembly(ops: &'static [Op], text: &'static str) -> Self {
        Self::new(ops, Definition::Assembly(text))
    }

    /// For operations whose instructions depend on their operands.
    pub const fn steps(ops: &'static [Op], steps: Steps) -> Self {
        Self::new(ops, Definition::Steps(steps))
    }

    const fn new(ops: &'static [Op], definition: Definition) -> Self {
        Self { ops, definition, result: ResultSize::Whole, mode: None, caveat: None }
    }

    pub const fn giving(self, result: ResultSize) -> Self {
        Self { result, ..self }
    }

    /// Its instructions need this setting, whatever the kernel's is.
    pub const fn in_mode(self, setting: Setting) -> Self {
        Self { mode: Some(setting), ..self }
    }

    pub const fn with_caveat(self, caveat: Caveat) -> Self {
        Self { caveat: Some(caveat), ..self }
    }

    pub fn follow(&self, code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
        code.caveat = self.caveat;
        let mut write = |code: &mut Code<'_>| match self.definition {
            Definition::Assembly(text) => fill_in(text, code, operands),
            Definition::Steps(steps) => steps(code, operands),
        };
        match self.mode {
            Some(setting) => code.in_mode(setting, write)?,
            None => write(code)?,
        }
        if operands.modifiers.is_empty() { Ok(()) } else { Err(Unfit) }
    }
}

fn fill_in(recipe: &str, code: &mut Code<'_>, operands: &mut Operands) -> Attempt {
    let mut text = recipe.to_owned();
    if recipe.contains("$out") {
        text = text.replace("$out", &operands.take_output_modifiers());
    }
    if recipe.contains("$clamp") {
        text = text.replace("$clamp", &operands.take_clamp());
    }

    let after_first_result = after_first_result(&text).to_owned();
    for (name, &source) in SOURCES.into_iter().zip(&operands.sources) {
        let is_read_late = after_first_result.contains(name);
        let source = if is_read_late { code.apart_from(operands.result, source)? } else { source };
        text = with_term(&text, name, source);
    }
    text = with_term(&text, "$d", operands.result);
    for name in VECTOR_TEMPORARIES {
        if text.contains(name) {
            text = with_term(&text, name, code.vector());
        }
    }
    if text.contains(MASK_TEMPORARY) {
        text = with_term(&text, MASK_TEMPORARY, code.mask());
    }
    code.assemble(&text)
}

/// The lines that follow the first one with `$d`.
fn after_first_result(recipe: &str) -> &str {
    let (_, rest) = recipe.split_once("$d").unwrap_or_default();
    let (_, lines) = rest.split_once('\n').unwrap_or_default();
    lines
}

fn with_term(text: &str, name: &str, term: Term) -> String {
    let mut text = text.to_owned();
    for (suffix, part) in [(".lo", term.low()), (".hi", term.high()), ("", term)] {
        let name = format!("{name}{suffix}");
        if text.contains(&name) {
            text = text.replace(&name, &part.to_string());
        }
    }
    text
}
