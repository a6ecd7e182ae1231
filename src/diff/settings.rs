//! What a kernel's descriptor and metadata set, compared between two files.

use crate::error::Result;
use crate::program::Kernel;

/// A setting of a kernel that two files give different values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// A resource such as `lds` or `wave`, or a word of the descriptor such as `compute_pgm_rsrc1`.
    pub name: String,
    /// Its value in the first file, if that has one.
    pub before: Option<u32>,
    /// Its value in the second.
    pub after: Option<u32>,
}

/// Every resource, by the name that a difference gives it.
fn resources(kernel: Kernel<'_>) -> Result<[(&'static str, Option<u32>); 10]> {
    let resources = kernel.resources()?;
    let required = kernel.described()?.and_then(|described| described.required_work_group);
    Ok([
        ("gprs", resources.gprs),
        ("stack", resources.stack_entries),
        ("vgprs", resources.vgprs),
        ("sgprs", resources.sgprs),
        ("agprs", resources.agprs),
        ("lds", resources.lds_bytes),
        ("scratch", resources.scratch_bytes),
        ("wave", resources.wave_size),
        ("largest_work_group", resources.largest_work_group),
        ("required_work_group", required),
    ])
}

/// The resources that differ, and then the words that both descriptors have and that differ.
pub(super) fn changed(old: Kernel<'_>, new: Kernel<'_>) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for ((name, before), (_, after)) in resources(old)?.into_iter().zip(resources(new)?) {
        if before != after {
            settings.push(Setting { name: name.into(), before, after });
        }
    }
    let new_words = new.descriptor_words();
    for (word, before) in old.descriptor_words() {
        if let Some(&after) = new_words.get(&word)
            && after != before
        {
            settings.push(Setting {
                name: word.to_string(),
                before: Some(before),
                after: Some(after),
            });
        }
    }
    Ok(settings)
}
