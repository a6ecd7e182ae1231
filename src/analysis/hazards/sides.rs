//! Telling at once which sides of which hazards an instruction can be.

use super::hazard::Side;
use super::kinds::Kinds;
use super::span::Files;
use super::touch::{Operands, Roles, Touches};

/// One side of each of up to 32 hazards. A set of them is a `u32`, with a bit for each.
#[derive(Clone, Debug)]
pub(super) struct Sides {
    /// For each kind, the sides that have it, and those that exclude it.
    by_kind: [(u32, u32); Kinds::COUNT],
    /// The sides whose operands may be in each file, and those content with each set of roles.
    by_file: [u32; Files::COUNT],
    by_roles: [u32; Roles::SETS],
    without_operands: u32,
}

impl Sides {
    pub fn of(sides: impl Iterator<Item = Side>) -> Self {
        let mut all = Self {
            by_kind: [(0, 0); Kinds::COUNT],
            by_file: [0; Files::COUNT],
            by_roles: [0; Roles::SETS],
            without_operands: 0,
        };
        for (number, side) in sides.enumerate() {
            all.add(side, 1 << number);
        }
        all
    }

    fn add(&mut self, side: Side, bit: u32) {
        for kind in side.kinds.indexes() {
            self.by_kind[kind].0 |= bit;
        }
        for kind in side.unless.indexes() {
            self.by_kind[kind].1 |= bit;
        }
        for file in Files::each().filter(|file| file.meets(side.operands.files)) {
            self.by_file[file.index()] |= bit;
        }
        for roles in Roles::every_set().filter(|roles| roles.includes(side.operands.roles)) {
            self.by_roles[roles.index()] |= bit;
        }
        if side.operands == Operands::NONE {
            self.without_operands |= bit;
        }
    }

    /// Those that an instruction matches.
    #[inline]
    pub fn matched_by(&self, kinds: Kinds, touches: &Touches) -> u32 {
        let mut included = 0;
        let mut excluded = 0;
        for kind in kinds.indexes() {
            included |= self.by_kind[kind].0;
            excluded |= self.by_kind[kind].1;
        }
        let mut with_operand = self.without_operands;
        for touch in touches.all() {
            with_operand |= self.by_file[touch.file.index()] & self.by_roles[touch.roles.index()];
        }
        included & !excluded & with_operand
    }
}
