//! What `check` and `retarget` ask of a folder whose files keep their labels.

use std::collections::BTreeSet;

use amdpatch::Assessment;
use anyhow::{Result, bail};

use crate::status::Refusal;

/// A program runs under one override, or under none. So must all the files of a folder.
pub fn check_all_agree(assessments: &[&Assessment]) -> Result<()> {
    let mut versions = BTreeSet::new();
    for assessment in assessments {
        versions.insert(assessment.override_version.as_deref().unwrap_or("none"));
    }
    if versions.len() > 1 {
        bail!(Refusal(format!(
            "the files would need different values of HSA_OVERRIDE_GFX_VERSION ({}); choose one source with --from, and use --keep-label",
            Vec::from_iter(versions).join(", ")
        )));
    }
    Ok(())
}
