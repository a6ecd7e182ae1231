//! Patching a file in memory.

use std::ffi::c_void;

use amdpatch::{Plan, Program};

use crate::argument::{self, cleared, required};
use crate::buffer::Buffer;
use crate::error::{Error, guard};
use crate::report::Report;
use crate::rules::Rules;

/// Applies rules to a file in memory, such as an OpenCL program binary, a code object or a library. Either
/// `output` gets a copy with every change, or the call fails. Pass NULL for `report` if it is not needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_patch(
    input: *const c_void,
    input_size: usize,
    rules: Option<&Rules>,
    output: *mut *mut Buffer,
    report: *mut *mut Report,
) -> *mut Error {
    guard(|| {
        // SAFETY: each is null or a place for a result.
        let (output, report) = unsafe { (cleared(output), cleared(report)) };
        let output = required("output", output)?;
        // SAFETY: it is null or has that size.
        let input = unsafe { argument::bytes("input", input, input_size) }?;
        let rules = required("rules", rules)?.assemble();

        let plan = Plan::new(&Program::parse(input)?, &rules)?;
        let mut patched = Vec::with_capacity(input.len());
        plan.write_to(&mut patched)?;
        if let Some(report) = report {
            *report = Report::hand_over(plan.report());
        }
        *output = Buffer::hand_over(patched);
        Ok(())
    })
}
