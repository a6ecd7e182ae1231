//! One thing that a lint finds.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::analysis::hazards::{Cause, Conflict, Located};
use crate::isa::Instruction;
use crate::isa::gcn::Erratum;
use crate::position::Address;
use crate::program::Kernel;
use crate::target::Target;
use crate::text::Text;

/// The sort of a [`Finding`]. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// An instruction follows another too closely, or meets something else that LLVM's hazard
    /// recognizer mends.
    Hazard,
    /// A register is used while a load may still write it.
    Wait,
    /// The GPU gets an instruction wrong, however far it is from others.
    Erratum,
}

impl FindingKind {
    pub(super) const ALL: [Self; 3] = [Self::Hazard, Self::Wait, Self::Erratum];

    pub(super) fn of(cause: Cause) -> Self {
        match cause {
            Cause::Hazard(_)
            | Cause::Erratum(Erratum::Shift64HighReg | Erratum::ExportPriority) => Self::Hazard,
            Cause::Wait(_) => Self::Wait,
            Cause::Erratum(_) => Self::Erratum,
        }
    }
}

impl Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hazard => "hazard",
            Self::Wait => "wait",
            Self::Erratum => "erratum",
        })
    }
}

/// A hazard, a missing wait or an erratum at one instruction. It displays as a sentence that names the
/// instructions and the remedy.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) object: usize,
    /// Its place among the functions that a lint has checked in its object.
    pub(crate) function: usize,
    target: Target,
    kernel: Arc<[u8]>,
    located: Located,
    pub(super) outcome: Outcome,
}

/// What was done about a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Left,
    Fixed,
    /// It has a remedy, which could not be put in for this reason.
    Refused(Arc<str>),
}

impl Finding {
    /// One for each problem of `kernel`, which has the place `function` in its object. The object's own
    /// index is filled in once the reports on a file are joined.
    pub(super) fn all(
        kernel: Kernel<'_>,
        function: usize,
        target: Target,
        problems: Vec<Located>,
    ) -> Vec<Self> {
        let name: Arc<[u8]> = kernel.name().as_bytes().into();
        let mut findings = Vec::with_capacity(problems.len());
        for located in problems {
            let kernel = Arc::clone(&name);
            findings.push(Self {
                object: 0,
                function,
                target,
                kernel,
                located,
                outcome: Outcome::Left,
            });
        }
        findings
    }

    /// Those that a rewrite of `kernel` has mended.
    pub(crate) fn mended(kernel: Kernel<'_>, target: Target, problems: Vec<Located>) -> Vec<Self> {
        let mut findings = Self::all(kernel, 0, target, problems);
        for finding in &mut findings {
            finding.outcome = Outcome::Fixed;
        }
        findings.sort_by_key(Self::address);
        findings
    }

    /// The index of its object, in file order.
    pub fn object(&self) -> usize {
        self.object
    }

    /// The object's target.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The name of the kernel or helper that has its [`instruction`](Self::instruction).
    pub fn kernel(&self) -> Text<'_> {
        Text::new(&self.kernel)
    }

    /// The address of its [`instruction`](Self::instruction) in the file that was read.
    pub fn address(&self) -> Address {
        self.located.second.address()
    }

    /// Its sort.
    pub fn kind(&self) -> FindingKind {
        FindingKind::of(self.located.problem.conflict.cause)
    }

    /// The name of its rule, such as `valu-sgpr-vmem` or `Offset3fBug`. That of a wait is its counter's.
    pub fn name(&self) -> &'static str {
        self.located.problem.conflict.cause.name()
    }

    /// The instruction that comes too early, or that meets the erratum.
    pub fn instruction(&self) -> Instruction {
        self.located.second
    }

    /// The earlier instruction that it conflicts with, which may be in a caller or a callee.
    pub fn first(&self) -> Option<Instruction> {
        self.located.first
    }

    /// What LLVM would do at its instruction, in words. Some errata have no remedy.
    pub fn remedy(&self) -> Option<String> {
        self.located.problem.fix.as_ref().map(ToString::to_string)
    }

    /// The function, file or feature of LLVM 22 that its rule comes from.
    pub fn source(&self) -> &'static str {
        match self.located.problem.conflict.cause {
            Cause::Hazard(about) => about.source,
            Cause::Wait(_) => "SIInsertWaitcnts",
            Cause::Erratum(Erratum::D16WithEcc) => "d16PreservesUnusedBits",
            Cause::Erratum(erratum) => erratum.name(),
        }
    }

    /// Whether the file that is written has its remedy.
    pub fn is_fixed(&self) -> bool {
        self.outcome == Outcome::Fixed
    }

    pub(crate) fn conflict(&self) -> &Conflict {
        &self.located.problem.conflict
    }

    /// Why its remedy could not be put in, if that was tried.
    pub(crate) fn refusal(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Refused(reason) => Some(reason),
            Outcome::Left | Outcome::Fixed => None,
        }
    }

    pub(crate) fn has_remedy(&self) -> bool {
        self.located.problem.fix.is_some()
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.located)?;
        match &self.located.problem.fix {
            Some(fix) => write!(f, "; {fix}")?,
            None => f.write_str("; the code must be built again without it")?,
        }
        if let Some(reason) = self.refusal() {
            write!(f, "; that was not done, since {reason}")?;
        }
        Ok(())
    }
}
