//! Where jumps go, and which addresses a function computes.

use super::body::Body;
use crate::isa::Flow;
use crate::isa::gcn::Inst;
use crate::position::Address;

/// Where a branch, jump or call goes when it is taken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// To one of these addresses, which are in order. They need not be in the same function. There
    /// are none if the jump is never reached, like the backward half of Tensile's far branch when
    /// the distance is positive.
    Known(Vec<Address>),
    /// Back to the instruction after a call.
    Caller,
    /// To a symbol of another section or object, which a relocation fills in.
    Linked,
    /// To an address that could not be followed.
    Unknown,
}

impl Destination {
    /// The addresses that it is known to go to.
    pub fn addresses(&self) -> &[Address] {
        match self {
            Self::Known(addresses) => addresses,
            _ => &[],
        }
    }

    /// Where the instruction at `index` goes, if it is a branch with an offset.
    #[inline]
    pub(super) fn of_direct(body: &Body, index: usize) -> Option<Self> {
        let distance = body.insts[index].branch_distance()?;
        match branch_target(body, index, distance) {
            Some(target) => Some(Self::Known(vec![target])),
            None => Some(Self::Linked),
        }
    }
}

/// The known targets of a function's branches that have an offset.
pub(super) fn direct_targets(body: &Body) -> Vec<Address> {
    let mut targets = Vec::new();
    for (index, inst) in body.insts.iter().enumerate() {
        if let Some(distance) = inst.branch_distance() {
            targets.extend(branch_target(body, index, distance));
        }
    }
    targets
}

/// `None` if it goes to a symbol of another section or object.
fn branch_target(body: &Body, index: usize, distance: i64) -> Option<Address> {
    match body.relocation_of(index) {
        None => Some(body.address_of(index).offset_by(distance)),
        Some(relocation) => Some(relocation.symbol?.offset_by(relocation.addend)),
    }
}

/// Whether it goes to an address that is not an offset in a field of its own.
#[inline]
pub(crate) fn is_indirect(inst: &Inst) -> bool {
    !matches!(inst.flow(), Flow::Next | Flow::End) && inst.branch_distance().is_none()
}

/// An address that a function computes from the program counter: that of some data, of another
/// function, or of a far branch's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The instruction that reads the program counter.
    pub origin: Address,
    /// The instruction that adds the distance to its low half.
    pub addition: Address,
    /// The result, or `None` if it is in another section or object, and a relocation gives the
    /// distance.
    pub target: Option<Address>,
}
