//! From bytes to instructions, and to the values of their operands and modifiers.

mod arguments;
pub(super) mod branches;
pub(super) mod choices;
pub(super) mod constant;
pub(super) mod finder;
pub(super) mod immediates;
pub(super) mod index;
pub(super) mod inst;
mod modifiers;
pub(super) mod operands;
pub(super) mod register;
pub(super) mod syntax;
pub(super) mod validity;
pub(super) mod walk;
pub(super) mod words;
