//! What takes the place of a whole function, or of a kernel's descriptor.

use crate::container::{Descriptor, EntryChange, MovedField, Moves};
use crate::isa::gcn::Inst;
use crate::position::Address;

/// New code for a function. All its offsets count from the function's start.
#[derive(Clone, Debug)]
pub(crate) struct Substitute {
    /// They are right for as long as nothing in the object moves.
    pub bytes: Vec<u8>,
    /// Whether its length, a label or a relocated field is not as it was.
    pub has_moved: bool,
    pub moves: Moves,
    /// It must move by a multiple of this.
    pub alignment: usize,
    pub fields: Vec<MovedField>,
    pub links: Vec<OutsideLink>,
}

/// A field that holds the distance to something outside its function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutsideLink {
    /// That of the instruction which has the field.
    pub offset: usize,
    pub field: DistanceField,
    /// The offset that the distance counts from, less whatever is added to it.
    pub base: i64,
    /// The old address of what it leads to.
    pub target: Address,
}

/// Where an instruction holds a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DistanceField {
    Branch,
    /// Its literal has as many of the low bits as fit.
    Literal,
    /// Its literal has the high 32 bits.
    HighHalf,
}

impl DistanceField {
    /// `inst` with this distance, or `None` if it cannot hold that.
    pub fn fill(self, inst: &Inst, distance: i64) -> Option<Inst> {
        match self {
            Self::Branch => inst.with_branch_distance(distance).ok(),
            Self::Literal => inst.with_literal(distance),
            Self::HighHalf => inst.with_literal(distance >> u32::BITS),
        }
    }
}

/// New settings for a kernel.
#[derive(Clone, Debug)]
pub(crate) struct NewDescriptor {
    /// The offset of the old one in the object's buffer.
    pub old: usize,
    pub new: Descriptor,
    pub entry: EntryChange,
}
