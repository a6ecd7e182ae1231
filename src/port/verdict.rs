//! What `check` finds.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use crate::isa::Instruction;
use crate::isa::gcn::Inst;
use crate::position::Address;
use crate::rewrite::Occupancy;
use crate::target::Target;
use crate::text::Text;

/// Whether code will run on a GPU. The worse of two is the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// Every instruction means the same there or can be lowered, the kernel fits, and each of its hazards can be mended.
    #[default]
    Runs,
    /// Nothing known blocks it, but it has an instruction whose behaviour there is not certain.
    Unproven,
    /// An instruction that cannot be lowered is missing there or means something else, or a resource does not fit.
    Blocked,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Runs => "runs",
            Self::Unproven => "unproven",
            Self::Blocked => "blocked",
        })
    }
}

/// One cause of a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reason {
    /// The verdict that it leads to.
    pub verdict: Verdict,
    /// The cause, in words.
    pub cause: String,
    /// How many instructions have it, or 1 if it is not about instructions.
    pub count: usize,
    /// The address and text of the first of them.
    pub example: Option<String>,
}

impl Reason {
    pub(super) fn new(verdict: Verdict, cause: String) -> Self {
        Self { verdict, cause, count: 1, example: None }
    }

    /// The same cause with its first instruction, which is yet to be counted.
    pub(super) fn first_at(self, address: Address, word: &Inst) -> Self {
        self.first_being(Instruction::gcn(address, *word))
    }

    pub(super) fn first_being(self, first: Instruction) -> Self {
        Self { count: 0, example: Some(format!("{:#x}: {first}", first.address())), ..self }
    }
}

/// The verdict on one kernel or helper.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelVerdict {
    /// The index of its object, in file order.
    pub object: usize,
    /// The worst of its own reasons and the file's.
    pub verdict: Verdict,
    /// Its own reasons.
    pub reasons: Vec<Reason>,
    /// How many of its instructions get another encoding.
    pub reencoded: usize,
    /// How many of its hazards on that GPU get a remedy.
    pub mended: usize,
    /// What translating it costs.
    pub cost: Cost,
    /// The ways in which it still differs if it runs, such as its rounding.
    pub caveats: Vec<String>,
    name: Box<[u8]>,
}

/// What a kernel or helper pays for the instructions that its new GPU lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// How many of its instructions are lowered: done by others.
    pub lowered: usize,
    /// How many more instructions it has for that, and for a prologue. Hazards' remedies do not count.
    pub added_instructions: usize,
    /// How many of those lowerings find no free register, and keep some in scratch memory meanwhile.
    pub spilled: usize,
    /// How many vector registers it gains. Those that a helper needs count for its kernels.
    pub added_vgprs: u32,
    /// How many scalar registers it gains.
    pub added_sgprs: u32,
    /// What its old and its new registers allow on the new GPU, if it gains any.
    pub occupancy: Option<Occupancy>,
}

impl KernelVerdict {
    pub(super) fn named(name: Text<'_>) -> Self {
        Self {
            object: 0,
            verdict: Verdict::Runs,
            reasons: Vec::new(),
            reencoded: 0,
            mended: 0,
            cost: Cost::default(),
            caveats: Vec::new(),
            name: name.as_bytes().into(),
        }
    }

    /// Its name.
    pub fn name(&self) -> Text<'_> {
        Text::new(&self.name)
    }
}

/// Whether a file's code will run on a GPU, and why.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assessment {
    /// The verdict on the whole file.
    pub verdict: Verdict,
    /// The targets whose code was judged.
    pub sources: Vec<Target>,
    /// Whether the runtime would load that code as it is, with no retargeting.
    pub is_present: bool,
    /// The reasons that hold for every kernel.
    pub reasons: Vec<Reason>,
    /// Each kernel and helper of those targets.
    pub kernels: Vec<KernelVerdict>,
    /// What to know besides the verdict, such as a mode of the GPU that the code needs. It has each
    /// kernel's caveats too.
    pub caveats: Vec<String>,
    /// The value of `HSA_OVERRIDE_GFX_VERSION` to run it with, if the code keeps another GPU's label.
    pub override_version: Option<String>,
    /// Whether [`Port::keep_label`](crate::Port::keep_label) is possible for this move.
    pub can_keep_label: bool,
    /// A generic target whose code the runtime would load, although it has hazards on that GPU.
    pub(super) needs_mending: Option<Target>,
    /// Whether some object would need another label, and is of a format that cannot be given one.
    pub(super) has_fixed_label: bool,
}

fn worst(reasons: &[Reason]) -> Verdict {
    reasons.iter().map(|reason| reason.verdict).max().unwrap_or_default()
}

/// Reasons with the first kernel to have each, in the order of their verdict and cause.
type Causes<'a> = BTreeMap<(Reverse<Verdict>, &'a str), (Reason, Option<Text<'a>>)>;

fn count_cause<'a>(causes: &mut Causes<'a>, reason: &'a Reason, kernel: Option<Text<'a>>) {
    let key = (Reverse(reason.verdict), reason.cause.as_str());
    match causes.get_mut(&key) {
        Some((total, _)) => total.count += reason.count,
        None => {
            causes.insert(key, (reason.clone(), kernel));
        }
    }
}

/// Adds those of `others` that `list` lacks.
fn add_new<T: PartialEq>(list: &mut Vec<T>, others: Vec<T>) {
    for other in others {
        if !list.contains(&other) {
            list.push(other);
        }
    }
}

impl Assessment {
    /// Every reason once, worst first, with its count over all kernels and the first kernel to have it.
    pub fn causes(&self) -> Vec<(Reason, Option<Text<'_>>)> {
        let mut causes = Causes::new();
        for reason in &self.reasons {
            count_cause(&mut causes, reason, None);
        }
        for kernel in &self.kernels {
            for reason in &kernel.reasons {
                count_cause(&mut causes, reason, Some(kernel.name()));
            }
        }
        causes.into_values().collect()
    }

    /// The verdicts that follow from the kernels' own reasons and from those that hold for all.
    pub(super) fn of(reasons: Vec<Reason>, kernels: Vec<KernelVerdict>) -> Self {
        let mut assessment = Self { kernels, ..Self::default() };
        for kernel in &mut assessment.kernels {
            kernel.verdict = worst(&kernel.reasons);
            assessment.verdict = assessment.verdict.max(kernel.verdict);
            add_new(&mut assessment.caveats, kernel.caveats.clone());
        }
        for reason in reasons {
            assessment.add_reason(reason);
        }
        assessment
    }

    /// One with no kernels, and one reason.
    #[cfg(feature = "install")]
    pub(crate) fn with_cause(verdict: Verdict, cause: String) -> Self {
        Self::of(vec![Reason::new(verdict, cause)], Vec::new())
    }

    /// Adds a reason that holds for every kernel.
    pub(super) fn add_reason(&mut self, reason: Reason) {
        self.verdict = self.verdict.max(reason.verdict);
        for kernel in &mut self.kernels {
            kernel.verdict = kernel.verdict.max(reason.verdict);
        }
        self.reasons.push(reason);
    }

    /// How much the code must change, as a measure by which sources are compared.
    pub(crate) fn total_cost(&self) -> usize {
        self.kernels.iter().map(|kernel| kernel.cost.lowered + kernel.cost.added_instructions).sum()
    }

    /// The start of a sum, to which each part of a file is added.
    pub(super) fn of_nothing() -> Self {
        Self { is_present: true, can_keep_label: true, ..Self::default() }
    }

    /// Adds the assessment of another object or bundle.
    pub(super) fn add(&mut self, other: Self) {
        self.verdict = self.verdict.max(other.verdict);
        self.is_present &= other.is_present;
        self.can_keep_label &= other.can_keep_label;
        self.override_version = self.override_version.take().or(other.override_version);
        self.has_fixed_label |= other.has_fixed_label;
        self.needs_mending = self.needs_mending.or(other.needs_mending);
        add_new(&mut self.sources, other.sources);
        add_new(&mut self.reasons, other.reasons);
        add_new(&mut self.caveats, other.caveats);
        self.kernels.extend(other.kernels);
    }
}
