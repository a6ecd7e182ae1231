//! Checking code against another GPU, and moving it there.

use std::ffi::{c_char, c_void};

use amdpatch::{Port, Program};

use crate::argument::{self, cleared, required};
use crate::assessment::Assessment;
use crate::buffer::Buffer;
use crate::error::{Error, Result, guard};
use crate::flags::{
    AMDPATCH_ACCEPT_UNPROVEN, AMDPATCH_KEEP_LABEL, AMDPATCH_KEEP_SIZE, AMDPATCH_KEEP_SOURCE, Flags,
};

/// Says whether a file's code will run on the target `to`, such as "gfx1031". A verdict of blocked is a
/// result, and not an error. `from` is the target whose code to start from, or NULL for the best one.
/// `flags` has any of AMDPATCH_KEEP_SIZE, AMDPATCH_KEEP_LABEL, AMDPATCH_KEEP_SOURCE and
/// AMDPATCH_ACCEPT_UNPROVEN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_check(
    input: *const c_void,
    input_size: usize,
    to: *const c_char,
    from: *const c_char,
    flags: u32,
    assessment: *mut *mut Assessment,
) -> *mut Error {
    guard(|| {
        // SAFETY: it is null or a place for a result.
        let assessment = required("assessment", unsafe { cleared(assessment) })?;
        // SAFETY: it is null or has that size.
        let input = unsafe { argument::bytes("input", input, input_size) }?;
        // SAFETY: each is null or a string.
        let port = unsafe { port(to, from, flags) }?;

        *assessment = Assessment::hand_over(&port.check(&Program::parse(input)?)?);
        Ok(())
    })
}

/// Translates a file's code for the target `to`, with the arguments of amdpatch_check. It fails with
/// AMDPATCH_ERROR_KIND_REFUSED unless the verdict allows the move. Pass NULL for `assessment` if it is not
/// needed. With AMDPATCH_KEEP_LABEL it is needed, because it has the override to run the code with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_retarget(
    input: *const c_void,
    input_size: usize,
    to: *const c_char,
    from: *const c_char,
    flags: u32,
    output: *mut *mut Buffer,
    assessment: *mut *mut Assessment,
) -> *mut Error {
    guard(|| {
        // SAFETY: each is null or a place for a result.
        let (output, assessment) = unsafe { (cleared(output), cleared(assessment)) };
        let output = required("output", output)?;
        // SAFETY: it is null or has that size.
        let input = unsafe { argument::bytes("input", input, input_size) }?;
        // SAFETY: each is null or a string.
        let port = unsafe { port(to, from, flags) }?;

        let (assessed, rewritten) = port.retarget(&Program::parse(input)?)?;
        let mut retargeted = Vec::with_capacity(rewritten.size() as usize);
        rewritten.write_to(&mut retargeted)?;
        if let Some(assessment) = assessment {
            *assessment = Assessment::hand_over(&assessed);
        }
        *output = Buffer::hand_over(retargeted);
        Ok(())
    })
}

/// # Safety
///
/// `to` and `from` must each be null or a string.
unsafe fn port(to: *const c_char, from: *const c_char, flags: u32) -> Result<Port> {
    // SAFETY: the caller vouches for it.
    let to = unsafe { argument::string("to", to) }?;
    // SAFETY: the caller vouches for it.
    let from = unsafe { argument::optional_string("from", from) }?;
    let flags = Flags::for_port(flags)?;

    let mut port = Port::to(to.parse()?)
        .keep_size(flags.has(AMDPATCH_KEEP_SIZE))
        .keep_label(flags.has(AMDPATCH_KEEP_LABEL))
        .keep_source(flags.has(AMDPATCH_KEEP_SOURCE))
        .accept_unproven(flags.has(AMDPATCH_ACCEPT_UNPROVEN));
    if let Some(source) = from {
        port = port.from(source.parse()?);
    }
    Ok(port)
}
