//! `check` and `retarget` for a whole file: choosing the source, and changing every bundle or none.

use std::collections::BTreeSet;

use super::object::assess;
use super::route::Route;
use super::source::{self, Choice, Source};
use super::verdict::{Assessment, Reason, Verdict};
use crate::container::{Change, Fit};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::program::{Program, Rewritten, Visit};
use crate::target::{Feature, Gpu, Target};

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
}

impl Port {
    /// A move to `target`, from the file's best source for it.
    pub fn to(target: Target) -> Self {
        Self { to: target, from: None, accepts_unproven: false }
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

    /// Whether the file's code will run on the GPU. It changes nothing.
    pub fn check(&self, program: &Program<'_>) -> Result<Assessment> {
        Ok(self.best(program)?.1)
    }

    /// Puts an object for the GPU in the place of the source's, in every bundle that needs one. Fails
    /// unless the verdict allows it.
    pub fn retarget<'a>(&self, program: &Program<'a>) -> Result<(Assessment, Rewritten<'a>)> {
        // With one source to try, judging and changing are one pass.
        let source = match self.candidates(program)?[..] {
            [only] => only,
            _ => self.best(program)?.0,
        };
        let (assessment, output) = self.pass(program, source, true)?;
        if !self.allows(assessment.verdict) {
            return Err(self.refusal(&assessment));
        }
        if output.is_unchanged() && !assessment.is_present {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only HSA code objects can be relabelled; build this one for the other GPU",
            ));
        }
        Ok((assessment, output))
    }

    fn refusal(&self, assessment: &Assessment) -> Error {
        let mut message = format!("{} for {}", assessment.verdict, self.to);
        if let Some((reason, kernel)) = assessment.causes().first() {
            message += &format!(": {}", reason.cause);
            if let Some(name) = kernel.filter(|name| *name != "") {
                message += &format!(", in kernel `{name}`");
            }
        }
        let remedy = match assessment.verdict {
            Verdict::Unproven => Remedy::AcceptUnproven,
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
        } else if let Some(from) = self.from {
            return Ok(vec![Source::Asked(from)]);
        }
        let (offers, _) = program.rewrite_parts(program.parts(), Fit::InPlace, |bundle| {
            Ok((self.offer(bundle)?, Vec::new()))
        })?;
        let kin: BTreeSet<Gpu> = offers.iter().flat_map(|offer| &offer.kin).copied().collect();
        let mut kin = Vec::from_iter(kin);
        kin.sort_by_key(|gpu| (gpu.unmodelled_on(to).len(), gpu.distance_to(to)));
        let mut sources: Vec<_> = kin.into_iter().map(|gpu| Source::Tried(gpu.into())).collect();
        if sources.is_empty() || offers.iter().any(|offer| offer.has_portable_code) {
            sources.push(Source::None);
        }
        Ok(sources)
    }

    fn offer(&self, bundle: &Visit<'_>) -> Result<Offer> {
        let mut offer = Offer::default();
        let is_lacking = source::loaded_on(self.to, &bundle.objects).is_empty();
        for object in &bundle.objects {
            let gpu = object.known_target()?.gpu();
            if is_lacking && gpu.family() == self.to.gpu().family() {
                offer.kin.push(gpu);
            }
        }
        offer.has_portable_code = is_lacking && bundle.has_portable_code();
        Ok(offer)
    }

    /// The first source with the best verdict.
    fn best(&self, program: &Program<'_>) -> Result<(Source, Assessment)> {
        let mut best: Option<(Source, Assessment)> = None;
        for source in self.candidates(program)? {
            let to_beat = best.as_ref().map(|(_, assessment)| assessment.verdict);
            if to_beat.is_some_and(|verdict| verdict <= self.at_best(source)) {
                continue;
            }
            let (assessment, _) = self.pass(program, source, false)?;
            if to_beat.is_none_or(|verdict| assessment.verdict < verdict) {
                best = Some((source, assessment));
            }
        }
        Ok(best.unwrap_or((Source::None, Assessment::default())))
    }

    /// The best verdict that a source could get, whatever its code is.
    fn at_best(&self, source: Source) -> Verdict {
        match source {
            Source::Tried(from) if from.gpu().unmodelled_on(self.to.gpu()).is_empty() => {
                Verdict::Runs
            }
            _ => Verdict::Unproven,
        }
    }

    fn pass<'a>(
        &self,
        program: &Program<'a>,
        source: Source,
        makes_changes: bool,
    ) -> Result<(Assessment, Rewritten<'a>)> {
        let (bundles, output) = program.rewrite_parts(program.parts(), Fit::InPlace, |bundle| {
            let (assessment, mut changes) = self.assess_bundle(bundle, source)?;
            if !(makes_changes && self.allows(assessment.verdict)) {
                changes.clear();
            }
            Ok(((assessment, bundle.objects.len()), changes))
        })?;
        let mut whole = Assessment::of_nothing();
        let mut objects_before = 0;
        for (mut assessment, objects) in bundles {
            for kernel in &mut assessment.kernels {
                kernel.object += objects_before;
            }
            whole.add(assessment);
            objects_before += objects;
        }
        if objects_before == 0 && whole.reasons.is_empty() {
            return Err(program.no_machine_code());
        }
        Ok((whole, output))
    }

    /// Its verdict, and a change for each of its objects.
    fn assess_bundle(
        &self,
        bundle: &Visit<'_>,
        source: Source,
    ) -> Result<(Assessment, Vec<Change>)> {
        let mut whole = Assessment::of_nothing();
        let mut changes = vec![Change::default(); bundle.objects.len()];
        let compiles = format!("the runtime compiles the file's SPIR-V for {}", self.to);
        let (chosen, is_loaded) = match source::choose(bundle, source, self.to) {
            Choice::Loaded(chosen) => (chosen, true),
            Choice::Retargeted(chosen) => (chosen, false),
            Choice::Compiled => {
                let cause = format!("{compiles}, so there is no machine code to judge");
                whole.add_reason(Reason::new(Verdict::Unproven, cause));
                return Ok((whole, changes));
            }
            Choice::Blocked(cause) => {
                whole.add(Assessment::of(vec![Reason::new(Verdict::Blocked, cause)], Vec::new()));
                return Ok((whole, changes));
            }
        };
        let mut routes = Vec::new();
        for index in chosen {
            let route = Route::of(&bundle.objects[index], self.to, is_loaded)?;
            let (mut assessment, change) = assess(&bundle.objects[index], &route)?;
            for kernel in &mut assessment.kernels {
                kernel.object = index;
            }
            whole.add(assessment);
            changes[index] = change;
            routes.push(route);
        }
        self.note_needed_modes(&routes, &mut whole);
        if !is_loaded && bundle.has_portable_code() {
            whole.caveats.push(format!("without retargeting, {compiles}"));
        }
        Ok((whole, changes))
    }

    /// Says so if the code is for only one setting of a feature that the caller left open.
    fn note_needed_modes(&self, routes: &[Route], assessment: &mut Assessment) {
        let labels: Vec<Target> = routes.iter().map(|route| route.to).collect();
        let sentence = |feature: &str, mode: Feature| {
            format!(
                "it loads only with {feature} {}",
                if mode == Feature::On { "on" } else { "off" }
            )
        };
        // Before version 4, code that runs with either setting is marked xnack+ too.
        let is_exact = routes.iter().all(|route| route.version >= Some(4));
        match source::needed_mode(self.to, &labels, Target::xnack) {
            Some(Feature::On) if is_exact => {
                let cause = format!(
                    "{}, which is not the default; if the GPU is set so, ask for {}",
                    sentence("xnack", Feature::On),
                    Target { xnack: Feature::On, ..self.to }
                );
                assessment.add_reason(Reason::new(Verdict::Unproven, cause));
            }
            Some(mode) => assessment.caveats.push(sentence("xnack", mode)),
            None => {}
        }
        if let Some(mode) = source::needed_mode(self.to, &labels, Target::sramecc) {
            assessment.caveats.push(sentence("sramecc", mode));
        }
    }
}

/// What a bundle with nothing for the GPU has instead.
#[derive(Debug, Default)]
struct Offer {
    /// The GPUs of its generation.
    kin: Vec<Gpu>,
    has_portable_code: bool,
}
