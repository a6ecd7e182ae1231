//! What `diff` finds.

use super::settings::Setting;
use crate::isa::Instruction;
use crate::position::Address;
use crate::target::Target;

/// Which object of a file something is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Its index, in file order.
    pub object: usize,
    /// Its target.
    pub target: Option<Target>,
}

/// How one function differs, or an object as a whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Where it is in the first file, if it is there.
    pub first: Option<Place>,
    /// Where it is in the second.
    pub second: Option<Place>,
    /// The function's name. With none, the object is in one file only, or differs outside its code.
    pub kernel: Option<Box<[u8]>>,
    /// Runs of instructions in the first file, each with those that the second has instead.
    pub changes: Vec<(Vec<Instruction>, Vec<Instruction>)>,
    /// What the kernel's descriptor or metadata sets differently.
    pub settings: Vec<Setting>,
    /// Those of the changes that are only in what an address reaches, in order.
    pub redirections: Vec<Redirection>,
    /// What surrounds each of the changes. It is empty unless [`Diff::context`](crate::Diff::context)
    /// asks for it.
    pub contexts: Vec<Context>,
}

impl Difference {
    /// The redirection of the change with this index, if it is one.
    pub fn redirection(&self, change: usize) -> Option<&Redirection> {
        let found = self.redirections.binary_search_by_key(&change, |own| own.change);
        Some(&self.redirections[found.ok()?])
    }

    /// One that has only its places so far.
    pub(super) fn at(first: Option<Place>, second: Option<Place>) -> Self {
        Self {
            first,
            second,
            kernel: None,
            changes: Vec::new(),
            settings: Vec::new(),
            redirections: Vec::new(),
            contexts: Vec::new(),
        }
    }
}

/// An instruction that both files have, but whose address reaches something else in the second. Its text
/// may be the same in both.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redirection {
    /// Its index in [`Difference::changes`].
    pub change: usize,
    /// What it reaches in the first file, if it has an address there.
    pub before: Option<Reach>,
    /// What it reaches in the second. If that is the same symbol, its contents differ.
    pub after: Option<Reach>,
}

/// What a branch, a computed address or a relocation leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// A place in the function itself, or in nothing that has a name.
    Address(Address),
    /// Another function, a variable or a section.
    Symbol {
        /// Its name.
        name: Box<[u8]>,
        /// The distance from its start, in bytes.
        offset: i64,
    },
    /// Something that depends on the program counter in a way that could not be followed.
    Unknown,
}

/// The unchanged instructions around one change, as the second file has them. None is given twice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// Where the change is in the first file, even if it removes nothing.
    pub first: Address,
    /// Where it is in the second.
    pub second: Address,
    /// Those that come before it.
    pub leading: Vec<Instruction>,
    /// Those that come after it.
    pub trailing: Vec<Instruction>,
    /// Whether nothing is left out between the previous change and this one.
    pub continues_previous: bool,
}
