//! `check` and `retarget` for a whole file: choosing the source, and changing every bundle or none.

use std::collections::BTreeSet;

use super::bundle::{add_beside_sources, assess_bundle};
use super::kept_label;
use super::route::Keeping;
use super::source::{self, Source};
use super::verdict::{Assessment, Reason, Verdict};
use crate::container::{Fit, Format};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::program::{Program, Rewritten, Visit};
use crate::target::{Gpu, Target};

/// A move to another GPU.
///
/// ```
/// use amdpatch::{Port, Program, Verdict};
///
/// # let bytes = std::fs::read("fixtures/hip/libtwo.so")?;
/// let program = Program::parse(&bytes)?;
/// let port = Port::to("gfx1032".parse()?);
/// assert_eq!(port.check(&program)?.verdict, Verdict::Runs);
/// let (_, output) = port.retarget(&program)?;
/// output.write_to(&mut Vec::new())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Port {
    to: Target,
    from: Option<Target>,
    accepts_unproven: bool,
    keeping: Keeping,
    keeps_source: bool,
}

impl Port {
    /// A move to `target`, from the file's best source for it.
    pub fn to(target: Target) -> Self {
        Self {
            to: target,
            from: None,
            accepts_unproven: false,
            keeping: Keeping::default(),
            keeps_source: false,
        }
    }

    /// Sets the source.
    #[must_use]
    pub fn from(self, source: Target) -> Self {
        Self { from: Some(source), ..self }
    }

    /// Whether [`retarget`](Self::retarget) goes ahead when the verdict is unproven.
    #[must_use]
    pub fn accept_unproven(self, accepts_unproven: bool) -> Self {
        Self { accepts_unproven, ..self }
    }

    /// Whether instructions and a host's bundles must stay where they are. Nothing is then lowered, a
    /// kernel with a hazard is unproven, and [`retarget`](Self::retarget) fails if a bundle outgrows its place.
    #[must_use]
    pub fn keep_size(self, keeps_size: bool) -> Self {
        Self { keeping: Keeping { size: keeps_size, ..self.keeping }, ..self }
    }

    /// Whether the code is translated for the GPU but keeps its source's name, so that host code which goes
    /// by that name still fits it. It then runs with [`Assessment::override_version`]. The verdict is
    /// blocked where a runtime would get the GPU wrong under that name.
    #[must_use]
    pub fn keep_label(self, keeps_label: bool) -> Self {
        Self { keeping: Keeping { label: keeps_label, ..self.keeping }, ..self }
    }

    /// Whether [`retarget`](Self::retarget) adds the new object to its bundle, after the source's. It
    /// then fails for a code object that is in no bundle.
    #[must_use]
    pub fn keep_source(self, keeps_source: bool) -> Self {
        Self { keeps_source, ..self }
    }

    /// Whether the file's code will run on the GPU. It changes nothing.
    pub fn check(&self, program: &Program<'_>) -> Result<Assessment> {
        Ok(self.best(program)?.assessment)
    }

    /// Puts an object for the GPU in the place of the source's, or beside it, in every bundle that needs
    /// one. Fails unless the verdict allows it.
    pub fn retarget<'a>(&self, program: &Program<'a>) -> Result<(Assessment, Rewritten<'a>)> {
        let (assessment, output) = self.attempt(program)?;
        self.permit(&assessment, &output)?;
        Ok((assessment, output))
    }

    /// The verdict and the new file. That is of no use unless [`permit`](Self::permit) succeeds.
    pub(crate) fn attempt<'a>(&self, program: &Program<'a>) -> Result<(Assessment, Rewritten<'a>)> {
        // With one source to try, judging and changing are one pass.
        let source = match self.candidates(program)?[..] {
            [only] => only,
            _ => self.best(program)?.source,
        };
        let (mut assessment, mut output) = self.pass(program, source, Pass::Change)?;
        // Generic code becomes the GPU's own, so that it can get the remedies that only this GPU needs.
        if let Some(generic) = assessment.needs_mending
            && !self.keeping.size
            && !self.keeping.label
        {
            let (mended, mended_output) =
                self.pass(program, Source::Asked(generic), Pass::Change)?;
            if mended.verdict <= assessment.verdict {
                assessment = mended;
                output = mended_output;
            }
        }
        Ok((assessment, output))
    }

    pub(crate) fn permit(&self, assessment: &Assessment, output: &Rewritten<'_>) -> Result<()> {
        if !self.allows(assessment.verdict) {
            return Err(self.refusal(assessment));
        }
        if output.is_unchanged() && !assessment.is_present {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only HSA code objects can be relabelled; build this one for the other GPU",
            ));
        }
        Ok(())
    }

    fn refusal(&self, assessment: &Assessment) -> Error {
        let mut message = format!("{} for {}", assessment.verdict, self.to);
        if let Some((reason, kernel)) = assessment.causes().first() {
            message += &format!(": {}", reason.cause);
            if let Some(name) = *kernel
                && name != ""
            {
                message += &format!(", in kernel `{name}`");
            }
        }
        let remedy = match assessment.verdict {
            Verdict::Unproven if !assessment.has_fixed_label => Remedy::AcceptUnproven,
            _ => Remedy::Check,
        };
        Error::new(ErrorKind::Refused, message).with_remedy(remedy)
    }

    fn allows(&self, verdict: Verdict) -> bool {
        verdict == Verdict::Runs || (verdict == Verdict::Unproven && self.accepts_unproven)
    }

    /// The sources worth judging, nearest first.
    fn candidates(&self, program: &Program<'_>) -> Result<Vec<Source>> {
        let to = self.to.gpu();
        if to.family().is_none() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("nothing is known of {}", self.to),
            ));
        }
        if self.keeping.label && self.keeps_source {
            let message = "the source and its translation cannot both have one label in a bundle; keep only one of the two";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        if let Some(from) = self.from {
            return Ok(vec![Source::Asked(from)]);
        }
        let (offers, _) = program.rewrite_parts(program.parts(), Fit::InPlace, |bundle| {
            Ok((self.offer(bundle)?, Vec::new()))
        })?;
        let distinct: BTreeSet<Gpu> =
            offers.iter().flat_map(|offer| &offer.gpus).copied().collect();
        let mut gpus = Vec::from_iter(distinct);
        gpus.sort_by_key(|gpu| (gpu.surprises_on(to), gpu.distance_to(to)));
        let mut sources: Vec<_> = gpus.into_iter().map(|gpu| Source::Tried(gpu.into())).collect();
        if sources.is_empty() || offers.iter().any(|offer| offer.has_portable_code) {
            sources.push(Source::None);
        }
        Ok(sources)
    }

    fn offer(&self, bundle: &Visit<'_>) -> Result<Offer> {
        let mut gpus = Vec::new();
        for object in &bundle.objects {
            let gpu = object.known_target()?.gpu();
            if gpu.family() == self.to.gpu().family() {
                gpus.push(gpu);
            }
        }
        if !source::loaded_on(self.to, &bundle.objects).is_empty() {
            return Ok(Offer::default());
        }
        Ok(Offer { gpus, has_portable_code: bundle.has_portable_code() })
    }

    /// Of the sources with the best verdict, the first of those that need the least lowering.
    fn best(&self, program: &Program<'_>) -> Result<Judged> {
        let rank = |assessment: &Assessment| (assessment.verdict, assessment.total_cost());
        let mut best: Option<Judged> = None;
        for source in self.candidates(program)? {
            let to_beat = best.as_ref().map(|best| rank(&best.assessment));
            if to_beat.is_some_and(|to_beat| to_beat <= (source.best_verdict(), 0)) {
                continue;
            }
            let (assessment, _) = self.pass(program, source, Pass::Judge)?;
            let is_better = match to_beat {
                // What a blocked source would cost says nothing, and the nearest explains the most.
                Some((Verdict::Blocked, _)) => assessment.verdict < Verdict::Blocked,
                Some(to_beat) => rank(&assessment) < to_beat,
                None => true,
            };
            if is_better {
                best = Some(Judged { source, assessment });
            }
        }
        Ok(best.unwrap_or(Judged { source: Source::None, assessment: Assessment::default() }))
    }

    /// Goes through every bundle once, with one source.
    fn pass<'a>(
        &self,
        program: &Program<'a>,
        source: Source,
        pass: Pass,
    ) -> Result<(Assessment, Rewritten<'a>)> {
        let fit = if self.keeping.size { Fit::InPlace } else { Fit::Grow };
        let (bundles, output) = program.rewrite_parts(program.parts(), fit, |bundle| {
            let (assessment, mut changes) = assess_bundle(bundle, source, self.to, self.keeping)?;
            if pass == Pass::Judge || !self.allows(assessment.verdict) {
                changes.clear();
            }
            if self.keeps_source {
                add_beside_sources(bundle, &mut changes, self.to)?;
            }
            Ok((JudgedBundle { assessment, objects: bundle.objects.len() }, changes))
        })?;
        let mut whole = Assessment::of_nothing();
        let mut objects_before = 0;
        for JudgedBundle { mut assessment, objects } in bundles {
            for kernel in &mut assessment.kernels {
                kernel.object += objects_before;
            }
            whole.add(assessment);
            objects_before += objects;
        }
        if objects_before == 0 && whole.reasons.is_empty() {
            return Err(program.no_machine_code());
        }
        if self.keeping.label && whole.is_present && whole.override_version.is_none() {
            whole.caveats.push(kept_label::not_translated(self.to.gpu()));
        }
        if matches!(program.format(), Format::Pe | Format::Coff) {
            whole.can_keep_label = false;
            if self.keeping.label && !whole.is_present {
                whole.add_reason(Reason::new(Verdict::Blocked, kept_label::ON_WINDOWS.into()));
            }
        }
        Ok((whole, output))
    }
}

#[cfg(feature = "install")]
impl Port {
    pub(crate) fn destination(&self) -> Target {
        self.to
    }

    pub(crate) fn with_destination(self, to: Target) -> Self {
        Self { to, ..self }
    }

    pub(crate) fn source(&self) -> Option<Target> {
        self.from
    }

    pub(crate) fn keeps_label(&self) -> bool {
        self.keeping.label
    }

    pub(crate) fn keeps_source(&self) -> bool {
        self.keeps_source
    }
}

/// What a pass over the file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    /// It only gives the verdict.
    Judge,
    /// It also changes each bundle whose verdict allows that.
    Change,
}

/// A source, and the verdict on the whole file with it.
struct Judged {
    source: Source,
    assessment: Assessment,
}

/// The verdict on one bundle. Its objects count from its own first.
struct JudgedBundle {
    assessment: Assessment,
    objects: usize,
}

/// What a bundle with nothing for the GPU has instead. One that has something offers nothing.
#[derive(Debug, Default)]
struct Offer {
    /// The GPUs of the same generation.
    gpus: Vec<Gpu>,
    has_portable_code: bool,
}
