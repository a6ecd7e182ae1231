//! The account of every site.

use std::fmt::{self, Debug};
use std::ops::Range;

use super::growth::Growth;
use super::verification::Verification;
use crate::isa::Instruction;
use crate::lint::Finding;
use crate::position::{Address, FileOffset};
use crate::program::Kernel;
use crate::rewrite::{DroppedSection, PlacedFunction};
use crate::rule::{Count, Rule};
use crate::target::Target;
use crate::text::Text;

/// Every place where a rule matched, and what became of it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(super) tallies: Vec<Tally>,
    pub(super) kernels: Vec<KernelSites>,
    pub(super) skipped_objects: usize,
    pub(super) growth: Vec<Growth>,
    pub(super) dropped_sections: Vec<DroppedSection>,
}

impl Report {
    /// One in which no rule has a site yet.
    pub(super) fn new(rules: &[Rule]) -> Self {
        let mut tallies = Vec::new();
        for rule in rules {
            tallies.push(Tally {
                rule: rule.name.clone(),
                expected: rule.expected,
                sites: 0,
                refused: 0,
            });
        }
        Self { tallies, ..Self::default() }
    }

    /// One whose only rule is a pass, which may have any number of sites.
    pub(super) fn of_pass(name: &str) -> Self {
        let tally = Tally { rule: name.into(), expected: (0..).into(), sites: 0, refused: 0 };
        Self { tallies: vec![tally], ..Self::default() }
    }

    pub(super) fn add_kernel(&mut self, object_index: usize, mut kernel: KernelSites) {
        kernel.object = object_index;
        for finding in &mut kernel.mended {
            finding.object = object_index;
        }
        for record in &kernel.records {
            let tally = &mut self.tallies[record.rule];
            tally.sites += 1;
            tally.refused += usize::from(record.after.is_err());
        }
        self.kernels.push(kernel);
    }

    /// The sites, in file order.
    pub fn sites(&self) -> impl Iterator<Item = Site<'_>> {
        self.kernels.iter().flat_map(move |kernel| {
            kernel.records.iter().map(move |record| Site {
                tally: &self.tallies[record.rule],
                kernel,
                record,
            })
        })
    }

    /// The hazards and missing waits that the replacements would have had, and whose remedies were added,
    /// in file order. An instruction of a replacement has the address of its site there.
    pub fn mended(&self) -> impl Iterator<Item = &Finding> {
        self.kernels.iter().flat_map(|kernel| &kernel.mended)
    }

    /// The kernels and helpers that have become longer or got more registers, in file order.
    pub fn growth(&self) -> &[Growth] {
        &self.growth
    }

    /// The debug sections that were removed, because the code that they described has moved.
    pub fn dropped_sections(&self) -> &[DroppedSection] {
        &self.dropped_sections
    }

    /// How many selected objects were not searched, because this release cannot decode their GPU.
    pub fn skipped_objects(&self) -> usize {
        self.skipped_objects
    }

    /// How each rule fared, in the order given.
    pub fn tallies(&self) -> &[Tally] {
        &self.tallies
    }

    /// The number of sites that are rewritten, the [`unchanged`](Self::unchanged) ones included.
    pub fn rewritten(&self) -> usize {
        self.tallies.iter().map(Tally::sites).sum::<usize>() - self.refused()
    }

    /// The number of sites whose replacement has the bytes that they had.
    pub fn unchanged(&self) -> usize {
        self.sites().filter(Site::is_unchanged).count()
    }

    /// The number of sites that are refused.
    pub fn refused(&self) -> usize {
        self.tallies.iter().map(Tally::refused).sum()
    }
}

/// How one rule fared.
#[derive(Clone, Debug)]
pub struct Tally {
    pub(super) rule: String,
    pub(super) expected: Count,
    pub(super) sites: usize,
    pub(super) refused: usize,
}

impl Tally {
    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The number of sites that it expects.
    pub fn expected(&self) -> Count {
        self.expected
    }

    /// The number that it has, refused ones included.
    pub fn sites(&self) -> usize {
        self.sites
    }

    /// How many of them are refused.
    pub fn refused(&self) -> usize {
        self.refused
    }
}

/// The sites of one kernel, which share its name and one list of instructions.
#[derive(Clone, Debug)]
pub(super) struct KernelSites {
    pub object: usize,
    pub target: Target,
    pub name: Box<[u8]>,
    /// Its old bytes, in the buffer of its object.
    pub code: Range<usize>,
    pub address: Address,
    pub offset: Option<FileOffset>,
    pub records: Vec<Record>,
    pub mended: Vec<Finding>,
    instructions: Vec<Instruction>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub rule: usize,
    before: Range<usize>,
    new_address: Address,
    pub after: Result<Range<usize>, Box<str>>,
    warning: Option<Box<str>>,
    pub verification: Option<Verification>,
}

impl KernelSites {
    pub fn new(kernel: &Kernel<'_>, target: Target) -> Self {
        Self {
            object: 0,
            target,
            name: kernel.name().as_bytes().into(),
            code: kernel.function.code.clone(),
            address: kernel.address(),
            offset: kernel.offset(),
            records: Vec::new(),
            mended: Vec::new(),
            instructions: Vec::new(),
        }
    }

    /// Adds a site, with its replacement or the reason that it has none.
    #[inline]
    pub fn push(
        &mut self,
        rule: usize,
        before: &[Instruction],
        after: Result<&[Instruction], &str>,
        warning: Option<String>,
    ) {
        let new_address = before[0].address();
        let before = self.store(before);
        let after = match after {
            Ok(instructions) => Ok(self.store(instructions)),
            Err(reason) => Err(reason.into()),
        };
        self.records.push(Record {
            rule,
            before,
            new_address,
            after,
            warning: warning.map(Box::from),
            verification: None,
        });
    }

    /// `instructions` counts those of both sides.
    pub fn reserve(&mut self, sites: usize, instructions: usize) {
        self.records.reserve_exact(sites);
        self.instructions.reserve_exact(instructions);
    }

    /// Says where the site that was added last is, once the code before it has grown.
    pub fn move_last_to(&mut self, address: Address) {
        if let Some(record) = self.records.last_mut() {
            record.new_address = address;
        }
    }

    /// Moves the sites along with their function, which has now got its place.
    pub fn place(&mut self, function: &PlacedFunction<'_>) {
        for record in &mut self.records {
            record.new_address =
                function.address.plus(record.new_address.distance_from(self.address));
            let Ok(after) = record.after.clone() else { continue };
            for instruction in &mut self.instructions[after] {
                let offset = instruction.address().distance_from(self.address);
                if let Some(&inst) = function.filled_in.get(&offset).or(instruction.as_gcn()) {
                    *instruction = Instruction::gcn(function.address.plus(offset), inst);
                }
            }
        }
    }

    /// Refuses each site that has no reason of its own, so that nothing moves.
    pub fn refuse_the_rest(&mut self, reason: &str) {
        self.mended.clear();
        for record in &mut self.records {
            record.new_address = self.instructions[record.before.start].address();
            if record.after.is_ok() {
                record.after = Err(reason.into());
                record.warning = None;
            }
        }
    }

    #[inline]
    fn store(&mut self, instructions: &[Instruction]) -> Range<usize> {
        let start = self.instructions.len();
        self.instructions.extend_from_slice(instructions);
        start..self.instructions.len()
    }

    /// Gives a site whose replacement is one instruction another, or refuses it.
    pub fn revise(&mut self, site: usize, after: Result<Instruction, &str>) {
        let record = &mut self.records[site];
        match after {
            Ok(new) => {
                if let Ok(range) = &record.after {
                    self.instructions[range.start] = new;
                }
            }
            Err(reason) => record.after = Err(reason.into()),
        }
    }

    pub fn refuse_all(&mut self, reason: &str) {
        for record in &mut self.records {
            record.after = Err(reason.into());
        }
    }

    /// The instructions that take the place of others.
    pub fn replacements(&self) -> impl Iterator<Item = &Instruction> {
        let ranges = self.records.iter().filter_map(|record| record.after.clone().ok());
        ranges.flat_map(|range| &self.instructions[range])
    }
}

/// One place where a rule matched.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    tally: &'a Tally,
    kernel: &'a KernelSites,
    record: &'a Record,
}

impl<'a> Site<'a> {
    /// The name of the rule.
    pub fn rule(&self) -> &'a str {
        &self.tally.rule
    }

    /// The index of the object, in file order.
    pub fn object(&self) -> usize {
        self.kernel.object
    }

    /// The object's target.
    pub fn target(&self) -> Target {
        self.kernel.target
    }

    /// The name of the kernel.
    pub fn kernel(&self) -> Text<'a> {
        Text::new(&self.kernel.name)
    }

    /// The address of the first matched instruction.
    pub fn address(&self) -> Address {
        self.before().first().map_or(self.kernel.address, Instruction::address)
    }

    /// Where its replacement starts in the patched object or, if it is refused, where it is there.
    pub fn new_address(&self) -> Address {
        self.record.new_address
    }

    /// Its offset in the file that was read, or `None` inside compressed data.
    pub fn offset(&self) -> Option<FileOffset> {
        let in_kernel = self.address().distance_from(self.kernel.address);
        self.kernel.offset.map(|start| FileOffset(start.get() + in_kernel as u64))
    }

    /// The instructions that matched.
    pub fn before(&self) -> &'a [Instruction] {
        &self.kernel.instructions[self.record.before.clone()]
    }

    /// The instructions that replace them, at their new addresses. There are none at a refused site.
    pub fn after(&self) -> &'a [Instruction] {
        match &self.record.after {
            Ok(range) => &self.kernel.instructions[range.clone()],
            Err(_) => &[],
        }
    }

    /// Whether its replacement has the bytes that it had.
    pub fn is_unchanged(&self) -> bool {
        let size_of = |side: &[Instruction]| side.iter().map(Instruction::size).sum::<usize>();
        if size_of(self.before()) != size_of(self.after()) {
            return false;
        }
        let old_words = self.before().iter().flat_map(Instruction::words);
        let new_words = self.after().iter().flat_map(Instruction::words);
        old_words.eq(new_words)
    }

    /// How a rewrite changes the class of instruction, or the registers that are written, if it does.
    pub fn warning(&self) -> Option<&'a str> {
        self.record.warning.as_deref()
    }

    /// What came of running both its sides, if the rules asked for that. A site that is refused for another
    /// reason has none.
    pub fn verification(&self) -> Option<&'a Verification> {
        let verification = self.record.verification.as_ref()?;
        let is_cause = *verification == Verification::Differs;
        if self.record.after.is_ok() || is_cause { Some(verification) } else { None }
    }

    /// Why the site is not rewritten, if it is not.
    pub fn refusal(&self) -> Option<&'a str> {
        match &self.record.after {
            Ok(_) => None,
            Err(reason) => Some(reason),
        }
    }
}

impl Debug for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Site");
        fields.field("rule", &self.rule()).field("kernel", &self.kernel());
        fields
            .field("address", &self.address())
            .field("refusal", &self.refusal())
            .finish_non_exhaustive()
    }
}
