//! What check and retarget find.

use std::ffi::c_char;

use crate::owned::{self, Storage};

/// Whether code will run on a GPU. docs/porting.md says what each verdict promises.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// Every instruction means the same there or can be translated, and each kernel fits.
    Runs = 0,
    /// Nothing known blocks it, but the behaviour of some instruction there is not certain.
    Unproven = 1,
    /// Some instruction cannot be translated, or a kernel does not fit.
    Blocked = 2,
}

impl From<amdpatch::Verdict> for Verdict {
    fn from(verdict: amdpatch::Verdict) -> Self {
        match verdict {
            amdpatch::Verdict::Runs => Self::Runs,
            amdpatch::Verdict::Unproven => Self::Unproven,
            amdpatch::Verdict::Blocked => Self::Blocked,
        }
    }
}

/// One cause of a verdict.
#[repr(C)]
#[derive(Debug)]
pub struct Reason {
    /// The verdict that it leads to.
    pub verdict: Verdict,
    pub cause: *const c_char,
    /// How many instructions have it, or 1 if it is not about instructions.
    pub count: usize,
    /// The first kernel to have it, or NULL if it holds for all of them.
    pub kernel: *const c_char,
    /// The address and text of the first instruction to have it, or NULL.
    pub example: *const c_char,
}

/// Whether a file's code will run on a GPU, and why.
#[repr(C)]
#[derive(Debug)]
pub struct Assessment {
    /// The worst verdict of any kernel.
    pub verdict: Verdict,
    /// Whether the runtime would load the code as it is. If not, the verdict is on the retargeted file.
    pub is_present: bool,
    /// The value of HSA_OVERRIDE_GFX_VERSION to run it with, or NULL if it needs none.
    pub override_version: *const c_char,
    /// The targets whose code was judged.
    pub sources: *const *const c_char,
    pub source_count: usize,
    /// Each cause once, the worst first.
    pub reasons: *const Reason,
    pub reason_count: usize,
    /// The ways in which code that runs still differs, such as a mode of the GPU that it needs.
    pub caveats: *const *const c_char,
    pub caveat_count: usize,
}

/// Frees an assessment and its reasons.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_assessment_free(assessment: *mut Assessment) {
    // SAFETY: it is null, or ours.
    unsafe { owned::free(assessment) }
}

impl Assessment {
    pub(crate) fn hand_over(assessment: &amdpatch::Assessment) -> *mut Self {
        let mut storage = Storage::default();
        let mut reasons = Vec::new();
        for (reason, kernel) in assessment.causes() {
            reasons.push(Reason {
                verdict: reason.verdict.into(),
                cause: storage.string(reason.cause),
                count: reason.count,
                kernel: storage.optional_string(kernel),
                example: storage.optional_string(reason.example),
            });
        }
        let view = Self {
            verdict: assessment.verdict.into(),
            is_present: assessment.is_present,
            override_version: storage.optional_string(assessment.override_version.as_ref()),
            sources: storage.string_array(&assessment.sources),
            source_count: assessment.sources.len(),
            reason_count: reasons.len(),
            reasons: storage.array(reasons),
            caveats: storage.string_array(&assessment.caveats),
            caveat_count: assessment.caveats.len(),
        };
        storage.hand_over(view)
    }
}
