//! `check` and `retarget` for a whole file: choosing the source, and changing every bundle or none.

use std::collections::BTreeSet;

use super::object::{assess, label};
use super::verdict::{Assessment, Verdict};
use crate::container::{Change, Fit};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::program::{Object, Program, Rewritten};
use crate::target::Target;

/// A move to another GPU.
///
/// ```
/// use amdpatch::{Port, Program, Verdict};
///
/// # let bytes = std::fs::read("fixtures/hip/libtwo.so")?;
/// let (program, port) = (Program::parse(&bytes)?, Port::to("gfx1032".parse()?));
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

    /// The sources worth judging, nearest first. `None` stands for having none.
    fn candidates(&self, program: &Program<'_>) -> Result<Vec<Option<Target>>> {
        if self.to.gpu().family().is_none() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("nothing is known of {}", self.to),
            ));
        } else if self.from.is_some() {
            return Ok(vec![self.from]);
        }
        let (lacking, _) = program.rewrite(program.parts(), Fit::InPlace, |visit| {
            let is_lacking = self.present(&visit.objects).is_none();
            visit
                .objects
                .iter()
                .map(|object| {
                    Ok((is_lacking.then_some(object.known_target()?.gpu()), Change::default()))
                })
                .collect()
        })?;
        let kin: BTreeSet<_> = lacking
            .into_iter()
            .flatten()
            .filter(|gpu| gpu.family() == self.to.gpu().family())
            .collect();
        let mut kin = Vec::from_iter(kin);
        kin.sort_by_key(|gpu| {
            (gpu.unmodelled_on(self.to.gpu()).len(), gpu.distance_to(self.to.gpu()))
        });
        Ok(if kin.is_empty() {
            vec![None]
        } else {
            kin.into_iter().map(|gpu| Some(gpu.into())).collect()
        })
    }

    fn best(&self, program: &Program<'_>) -> Result<(Option<Target>, Assessment)> {
        let mut best: Option<(Option<Target>, Assessment)> = None;
        for source in self.candidates(program)? {
            // They come with the fewest differences first, so a later one can only be better than "blocked".
            if best.as_ref().is_none_or(|(_, best)| best.verdict == Verdict::Blocked) {
                let (assessment, _) = self.pass(program, source, false)?;
                best = best
                    .filter(|(_, best)| best.verdict <= assessment.verdict)
                    .or(Some((source, assessment)));
            }
        }
        Ok(best.unwrap_or_default())
    }

    /// The objects that the runtime would load on the GPU, if there are any.
    fn present(&self, objects: &[Object<'_>]) -> Option<BTreeSet<usize>> {
        let offered: Vec<_> = objects.iter().map(Object::target).collect();
        Some(self.to.modes().flat_map(|mode| mode.choose_from(&offered)).collect())
            .filter(|chosen: &BTreeSet<_>| !chosen.is_empty())
    }

    fn pass<'a>(
        &self,
        program: &Program<'a>,
        source: Option<Target>,
        makes_changes: bool,
    ) -> Result<(Assessment, Rewritten<'a>)> {
        let (each, output) = program.rewrite(program.parts(), Fit::InPlace, |visit| {
            let mut outcomes: Vec<(Option<Assessment>, Change)> =
                visit.objects.iter().map(|_| Default::default()).collect();
            match self.choose(&visit.objects, source) {
                Ok((chosen, is_present)) => {
                    for index in chosen {
                        let (assessment, change) =
                            assess(&visit.objects[index], 0, self.to, is_present)?;
                        let change = if makes_changes && self.allows(assessment.verdict) {
                            change
                        } else {
                            Change::default()
                        };
                        outcomes[index] = (Some(assessment), change);
                    }
                }
                Err(cause) => outcomes
                    .iter_mut()
                    .take(1)
                    .for_each(|first| first.0 = Some(Assessment::blocked(cause.clone()))),
            }
            Ok(outcomes)
        })?;
        let mut whole = Assessment { is_present: true, ..Assessment::default() };
        for (index, mut assessment) in each
            .into_iter()
            .enumerate()
            .filter_map(|(index, assessment)| Some((index, assessment?)))
        {
            assessment.kernels.iter_mut().for_each(|kernel| kernel.object = index);
            whole.is_present &= assessment.is_present;
            whole.add(assessment);
        }
        Ok((whole, output))
    }

    /// The objects of one bundle to judge, and whether they are for the GPU already.
    fn choose(
        &self,
        objects: &[Object<'_>],
        source: Option<Target>,
    ) -> Result<(BTreeSet<usize>, bool), String> {
        let offered: Vec<(usize, Target)> = objects
            .iter()
            .enumerate()
            .filter_map(|(index, object)| Some((index, object.target()?)))
            .collect();
        let is_own = |chosen: &BTreeSet<usize>| {
            offered
                .iter()
                .any(|(index, target)| chosen.contains(index) && target.gpu() == self.to.gpu())
        };
        // A source that is asked for may replace a generic object, but a bundle has room for one of each target.
        if let Some(present) =
            self.present(objects).filter(|present| self.from.is_none() || is_own(present))
        {
            return Ok((present, true));
        }
        let mut sources: Vec<_> = offered
            .iter()
            .filter(|(_, target)| source.is_some_and(|source| source.agrees_with(*target)))
            .collect();
        let names =
            || offered.iter().map(|(_, target)| target.to_string()).collect::<Vec<_>>().join(", ");
        match source {
            Some(source) if sources.is_empty() => {
                return Err(format!("a bundle has no code for {source}, only for {}", names()));
            }
            Some(source) if source.gpu().family() == self.to.gpu().family() => {}
            _ => {
                let from = source.map_or_else(names, |source| source.to_string());
                return Err(format!(
                    "code cannot move between generations, and {} is not in that of {from}",
                    self.to
                ));
            }
        }
        // Of feature variants that would get one label, take the one that was built for it.
        sources.sort_by_key(|(_, target)| {
            !Target { gpu: self.to.gpu(), ..*target }.agrees_with(self.to)
        });
        let mut labels = BTreeSet::new();
        Ok((
            sources
                .into_iter()
                .filter(|(_, target)| labels.insert(label(*target, self.to)))
                .map(|(index, _)| *index)
                .collect(),
            false,
        ))
    }
}
