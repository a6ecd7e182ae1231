//! What `diff` finds.

use super::settings::Setting;
use crate::isa::Instruction;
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
}

impl Difference {
    /// One that has only its places so far.
    pub(super) fn at(first: Option<Place>, second: Option<Place>) -> Self {
        Self { first, second, kernel: None, changes: Vec::new(), settings: Vec::new() }
    }
}
