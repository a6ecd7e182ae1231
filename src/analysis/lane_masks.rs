//! Lane masks, as one lane sees them.
//!
//! A lane has one bit in EXEC, and one in each register that holds a mask. Scalar logic works on each
//! bit alone, so a lane's own bits can be followed without those of the others. Each is on, off or
//! unknown.

/// The number of a location among those that are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(pub u16);

// The slots of the scalar registers come first. VCC and EXEC have two each.
pub(super) const VCC: u16 = 106;
pub(super) const EXEC: u16 = 108;
/// Holds a new EXEC while the old one is saved.
pub(super) const SCRATCH: Slot = Slot(110);
/// The rest are for the lanes of vector registers that masks are spilled to.
pub(super) const FIRST_SPILL: u16 = 111;
pub(super) const SLOTS: u16 = 512;
const WORDS: usize = SLOTS as usize / 64;

/// Which 32 lanes a lane is among. A mask of 64 lanes has a register for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LaneGroup {
    Low,
    High,
}

impl LaneGroup {
    pub fn exec(self) -> Slot {
        Slot(EXEC + self as u16)
    }
}

/// What is known of one lane's bit in each location.
#[derive(Clone, Debug, Default)]
pub(super) struct Masks {
    on: [u64; WORDS],
    off: [u64; WORDS],
}

impl Masks {
    /// Nothing is known but whether the lane is active.
    pub fn with_exec(group: LaneGroup, is_active: bool) -> Self {
        let mut masks = Self::default();
        masks.set(group.exec(), Some(is_active));
        masks
    }

    pub fn is_active(&self, group: LaneGroup) -> bool {
        self.get(group.exec()) == Some(true)
    }

    /// Keeps what holds in `other` as well, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut lost = 0;
        for word in 0..WORDS {
            lost |= self.on[word] & !other.on[word];
            lost |= self.off[word] & !other.off[word];
            self.on[word] &= other.on[word];
            self.off[word] &= other.off[word];
        }
        lost != 0
    }

    fn get(&self, slot: Slot) -> Option<bool> {
        let word = usize::from(slot.0 / 64);
        let bit = 1 << (slot.0 % 64);
        if self.on[word] & bit != 0 {
            Some(true)
        } else if self.off[word] & bit != 0 {
            Some(false)
        } else {
            None
        }
    }

    fn set(&mut self, slot: Slot, value: Option<bool>) {
        let word = usize::from(slot.0 / 64);
        let bit = 1 << (slot.0 % 64);
        self.on[word] &= !bit;
        self.off[word] &= !bit;
        match value {
            Some(true) => self.on[word] |= bit,
            Some(false) => self.off[word] |= bit,
            None => {}
        }
    }

    fn possible_values(&self, source: Source) -> &'static [bool] {
        let value = match source {
            Source::Slot(slot) => self.get(slot),
            Source::Known(value) => Some(value),
            Source::Unknown => None,
        };
        match value {
            Some(true) => &[true],
            Some(false) => &[false],
            None => &[false, true],
        }
    }

    pub fn run(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Assign(assignment) => self.set(assignment.to, self.result_of(assignment)),
                Step::Call => {
                    let mut after = Self::default();
                    for exec in [LaneGroup::Low.exec(), LaneGroup::High.exec()] {
                        after.set(exec, self.get(exec));
                    }
                    *self = after;
                }
            }
        }
    }

    fn result_of(&self, assignment: Assignment) -> Option<bool> {
        let mut result = None;
        for &left in self.possible_values(assignment.left) {
            for &right in self.possible_values(assignment.right) {
                let value = assignment.logic.apply(left, right);
                if *result.get_or_insert(value) != value {
                    return None;
                }
            }
        }
        result
    }

    /// The state after an assignment, for each value that its unknown sources may have.
    pub fn cases_of(&self, assignment: Assignment) -> Vec<Self> {
        let mut cases = Vec::new();
        for &left in self.possible_values(assignment.left) {
            for &right in self.possible_values(assignment.right) {
                let mut case = self.clone();
                for (source, value) in [(assignment.left, left), (assignment.right, right)] {
                    if let Source::Slot(slot) = source {
                        case.set(slot, Some(value));
                    }
                }
                case.set(assignment.to, Some(assignment.logic.apply(left, right)));
                cases.push(case);
            }
        }
        cases
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Slot(Slot),
    Known(bool),
    Unknown,
}

/// The names follow the mnemonics: `AndNot1` inverts its first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Logic {
    Copy,
    Not,
    And,
    Or,
    Xor,
    AndNot1,
    AndNot2,
    OrNot1,
    OrNot2,
}

impl Logic {
    fn apply(self, left: bool, right: bool) -> bool {
        match self {
            Self::Copy => left,
            Self::Not => !left,
            Self::And => left && right,
            Self::Or => left || right,
            Self::Xor => left != right,
            Self::AndNot1 => !left && right,
            Self::AndNot2 => left && !right,
            Self::OrNot1 => !left || right,
            Self::OrNot2 => left || !right,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment {
    pub to: Slot,
    pub logic: Logic,
    pub left: Source,
    pub right: Source,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Assign(Assignment),
    /// A callee restores EXEC, and may change anything else.
    Call,
}
