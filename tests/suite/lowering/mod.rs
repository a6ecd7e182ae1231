//! Each lowering against the instruction that it replaces. Both run in the emulator, on their own GPUs, with
//! the same registers and memory, and must leave the same bits in all of them.

mod alu;
mod harness;
mod matrix;
mod memory;
mod patterns;
mod reports;
mod small_floats;
mod starts;
mod trial;
mod values;

use amdpatch::{FindingKind, Lint, Port, Program, Verdict};

use crate::support::*;
pub use trial::assert_llvm_reads;

/// The object for another GPU, if all its kernels run there, and it has no hazard or erratum.
pub fn translated(object: &[u8], to: &str) -> Result<Vec<u8>, String> {
    let program = Program::parse(object).unwrap();
    let port = Port::to(to.parse().unwrap());
    let assessment = port.check(&program).unwrap();
    if assessment.verdict != Verdict::Runs {
        let mut problems = String::new();
        for kernel in &assessment.kernels {
            for reason in &kernel.reasons {
                problems +=
                    &format!("{}: {}, at {:?}\n", kernel.name(), reason.cause, reason.example);
            }
        }
        return Err(format!(
            "{} on {to}: {:?}\n{problems}",
            assessment.verdict, assessment.reasons
        ));
    }
    let output = written(&port.retarget(&program).unwrap().1);
    let report = Lint::new().check(&Program::parse(&output).unwrap()).unwrap();
    let before = Lint::new().check(&program).unwrap();
    let is_old = |name| {
        before.findings().iter().any(|old| old.name() == name && old.kind() != FindingKind::Hazard)
    };
    match report.findings().iter().find(|finding| !is_old(finding.name())) {
        Some(finding) => {
            Err(format!("{} in {}: {}", finding.name(), finding.kernel(), finding.instruction()))
        }
        None => Ok(output),
    }
}
