//! Counting a function's instructions by mnemonic and by class, without making their text.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};

use super::kernel::Kernel;
use crate::error::Result;
use crate::isa::gcn::{Inst, ValidInsts, Walk};
use crate::isa::{Class, Instruction, Role};
use crate::position::Address;

/// What a listing has for a word that is no instruction.
const UNKNOWN_MNEMONIC: &str = ".long";

/// The class of an instruction of any GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Category {
    /// An instruction of GCN, CDNA or RDNA.
    Gcn(Class),
    /// A word of a TeraScale control-flow program.
    ControlFlow,
    /// A TeraScale ALU instruction.
    Alu,
    /// An instruction of a TeraScale fetch clause.
    Fetch,
    /// A word that is no instruction.
    Unknown,
}

impl Category {
    fn of(role: Role) -> Self {
        match role {
            Role::Gcn(class) => Self::Gcn(class),
            Role::Control => Self::ControlFlow,
            Role::Alu { .. } => Self::Alu,
            Role::Fetch => Self::Fetch,
            Role::Unknown => Self::Unknown,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gcn(Class::Control) => "control",
            Self::Gcn(Class::Scalar) => "scalar",
            Self::Gcn(Class::ScalarMemory) => "scalar_memory",
            Self::Gcn(Class::Vector) => "vector",
            Self::Gcn(Class::Transcendental) => "transcendental",
            Self::Gcn(Class::Matrix) => "matrix",
            Self::Gcn(Class::Interpolation) => "interpolation",
            Self::Gcn(Class::Lds) => "lds",
            Self::Gcn(Class::Buffer) => "buffer",
            Self::Gcn(Class::Flat) => "flat",
            Self::Gcn(Class::Image) => "image",
            Self::Gcn(Class::Export) => "export",
            Self::ControlFlow => "control_flow",
            Self::Alu => "alu",
            Self::Fetch => "fetch",
            Self::Unknown => "unknown",
        }
    }
}

impl Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How often one mnemonic occurs in one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Row {
    /// A GCN mnemonic's index in the tables, which is quicker to compare than its text.
    opcode: Option<u16>,
    mnemonic: &'static str,
    category: Category,
    count: u64,
}

impl Row {
    const UNKNOWN: Self =
        Self { opcode: None, mnemonic: UNKNOWN_MNEMONIC, category: Category::Unknown, count: 1 };

    fn of(instruction: &Instruction, opcode: Option<u16>) -> Self {
        match instruction.mnemonic() {
            Some(mnemonic) => {
                Self { opcode, mnemonic, category: Category::of(instruction.role()), count: 1 }
            }
            None => Self::UNKNOWN,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        self.opcode
            .cmp(&other.opcode)
            .then_with(|| self.mnemonic.cmp(other.mnemonic))
            .then_with(|| self.category.name().cmp(other.category.name()))
    }
}

/// How many instructions of each kind some code has. An [`InstructionCounter`] gives those of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstructionCounts {
    /// In their own order.
    rows: Vec<Row>,
}

impl InstructionCounts {
    /// All the instructions. A VOPD pair is one, and so is a word that is no instruction.
    pub fn total(&self) -> u64 {
        self.rows.iter().map(|row| row.count).sum()
    }

    /// Each [mnemonic](Instruction::mnemonic) that occurs, the commonest first. Words that are no
    /// instruction are under `.long`.
    pub fn by_mnemonic(&self) -> Vec<(&'static str, u64)> {
        let mut counts = BTreeMap::new();
        for row in &self.rows {
            *counts.entry(row.mnemonic).or_default() += row.count;
        }
        commonest_first(counts)
    }

    /// Each class that occurs, the commonest first.
    pub fn by_class(&self) -> Vec<(Category, u64)> {
        let mut counts = BTreeMap::new();
        for row in &self.rows {
            let (_, count) = counts.entry(row.category.name()).or_insert((row.category, 0));
            *count += row.count;
        }
        commonest_first(counts.into_values())
    }

    /// Adds the counts of other code.
    pub fn add(&mut self, other: &Self) {
        for &row in &other.rows {
            self.add_row(row);
        }
    }

    fn add_row(&mut self, row: Row) {
        match self.rows.binary_search_by(|own| own.order(&row)) {
            Ok(index) => self.rows[index].count += row.count,
            Err(index) => self.rows.insert(index, row),
        }
    }
}

/// Equal counts keep their order.
fn commonest_first<T>(counts: impl IntoIterator<Item = (T, u64)>) -> Vec<(T, u64)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_cached_key(|&(_, count)| Reverse(count));
    counts
}

/// Counts instructions. It remembers what it has seen, so one counter should serve many functions.
///
/// ```
/// use amdpatch::{InstructionCounter, InstructionCounts, Program};
///
/// # let bytes = std::fs::read("fixtures/catalyst/sha256-cypress.bin")?;
/// let object = Program::parse(&bytes)?.objects().next().unwrap()?;
/// let mut counter = InstructionCounter::new();
/// let mut all = InstructionCounts::default();
/// for kernel in object.kernels()? {
///     all.add(&counter.count(kernel)?);
/// }
/// assert!(all.by_mnemonic().contains(&("BFI_INT", 368)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct InstructionCounter {
    valid: ValidInsts,
    /// For each GCN opcode, how often the function at hand has it. All are 0 between functions.
    by_opcode: Vec<u64>,
}

impl InstructionCounter {
    /// One that has seen nothing.
    pub fn new() -> Self {
        Self { valid: ValidInsts::new(), by_opcode: Vec::new() }
    }

    /// The counts of what [`Kernel::instructions`] lists.
    pub fn count(&mut self, kernel: Kernel<'_>) -> Result<InstructionCounts> {
        if let Some(machine) = kernel.machine()? {
            return Ok(self.count_gcn(Walk::new(kernel.code(), machine)));
        }
        let mut counts = InstructionCounts::default();
        for instruction in kernel.instructions()? {
            counts.add_row(Row::of(&instruction, None));
        }
        Ok(counts)
    }

    fn count_gcn(&mut self, walk: Walk<'_>) -> InstructionCounts {
        let mut rows = Vec::new();
        let mut unknown_words = 0;
        for (_, inst) in walk {
            match inst.known {
                Some((opcode, _)) if self.valid.is_valid(&inst) => {
                    self.note(opcode, &inst, &mut rows);
                }
                _ => unknown_words += 1,
            }
        }
        for row in &mut rows {
            if let Some(opcode) = row.opcode {
                row.count = std::mem::take(&mut self.by_opcode[usize::from(opcode)]);
            }
        }
        if unknown_words > 0 {
            rows.push(Row { count: unknown_words, ..Row::UNKNOWN });
        }
        rows.sort_unstable_by(Row::order);
        InstructionCounts { rows }
    }

    /// Counts one instruction, and adds a row if it is the first of its opcode.
    #[inline]
    fn note(&mut self, opcode: u16, inst: &Inst, rows: &mut Vec<Row>) {
        let index = usize::from(opcode);
        if index >= self.by_opcode.len() {
            self.by_opcode.resize(index + 1, 0);
        }
        if self.by_opcode[index] == 0 {
            rows.push(Row::of(&Instruction::gcn(Address::default(), *inst), Some(opcode)));
        }
        self.by_opcode[index] += 1;
    }
}

impl Default for InstructionCounter {
    fn default() -> Self {
        Self::new()
    }
}

impl Debug for InstructionCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InstructionCounter").finish_non_exhaustive()
    }
}
