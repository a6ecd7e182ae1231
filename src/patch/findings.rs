//! What was done to one object.

use super::growth::Growth;
use super::report::{KernelSites, Report};
use crate::container::{Edits, Fit};
use crate::error::Result;
use crate::program::Object;
use crate::rewrite::{DroppedSection, ObjectRewriter, Refusal};

#[derive(Debug, Default)]
pub(super) struct Findings {
    pub is_skipped: bool,
    /// Those that have a site, in file order.
    pub kernels: Vec<KernelSites>,
    growth: Vec<Growth>,
    dropped_sections: Vec<String>,
}

/// What to do with a bundle that outgrows its place.
pub(super) fn fit(keeps_size: bool) -> Fit {
    if keeps_size { Fit::InPlace } else { Fit::Grow }
}

impl Findings {
    /// Writes the object's new functions, and gives each site its new address. If the object cannot take
    /// them, every site is refused.
    pub fn finish(&mut self, object: &Object<'_>, rewriter: ObjectRewriter<'_>) -> Result<Edits> {
        let new = match rewriter.finish() {
            Ok(new) => new,
            Err(Refusal::Object(error)) if !error.kind().is_refusal() => {
                return Err(object.locate(error));
            }
            Err(refusal) => {
                let reason = refusal.to_string();
                for kernel in &mut self.kernels {
                    kernel.refuse_the_rest(&reason);
                }
                return Ok(Edits::default());
            }
        };
        let mut kernels = self.kernels.iter_mut().peekable();
        for function in &new.functions {
            if let Some(kernel) =
                kernels.next_if(|kernel| kernel.code == function.kernel.function.code)
            {
                kernel.place(function);
            }
        }
        self.growth = Growth::all(object.known_target()?, &new.functions, &new.raised);
        self.dropped_sections = new.dropped_sections;
        Ok(new.edits)
    }

    /// Adds them as those of the object at this index.
    pub fn add_to(self, report: &mut Report, object: usize) {
        report.skipped_objects += usize::from(self.is_skipped);
        for kernel in self.kernels {
            report.add_kernel(object, kernel);
        }
        for mut growth in self.growth {
            growth.object = object;
            report.growth.push(growth);
        }
        for name in self.dropped_sections {
            report.dropped_sections.push(DroppedSection { object, name });
        }
    }
}
