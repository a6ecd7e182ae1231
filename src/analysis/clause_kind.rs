//! Which instructions can be in one `s_clause`.

use crate::isa::gcn::{Encoding, Fact, Inst};
use crate::isa::{Class, Op};

/// What must be the same of the members of a clause. LLVM keeps each of these kinds of access out of
/// the others' clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClauseKind {
    class: Option<Class>,
    starts_clause: bool,
    is_flat: bool,
    memory_use: MemoryUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MemoryUse {
    None,
    Load,
    Store,
    Atomic,
    Sample,
}

impl MemoryUse {
    fn of(op: Op) -> Self {
        if op.has(Fact::Samples) {
            Self::Sample
        } else if op.has(Fact::Atomic) {
            Self::Atomic
        } else if op.has(Fact::Loads) {
            Self::Load
        } else if op.has(Fact::Stores) {
            Self::Store
        } else {
            Self::None
        }
    }
}

impl ClauseKind {
    pub fn of(inst: &Inst) -> Self {
        Self {
            class: inst.class(),
            starts_clause: inst.op() == Some(Op::SClause),
            is_flat: inst.encoding() == Some(Encoding::Flat),
            memory_use: inst.op().map_or(MemoryUse::None, MemoryUse::of),
        }
    }

    /// Whether instructions of this kind can be in a clause at all.
    pub fn has_clauses(self) -> bool {
        !matches!(self.class, Some(Class::Control | Class::Scalar | Class::Export))
    }
}
