//! Dropping the objects of other GPUs.

use std::collections::BTreeSet;

use crate::container::{Change, Fit, Format, has_displaced_segments};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::program::{Object, Program, Rewritten, Visit};
use crate::target::Target;

const ELF_HEADER_SIZE: usize = 64;

/// A file without the objects that some GPUs have no use for.
#[derive(Debug)]
pub struct Pruned<'a> {
    output: Rewritten<'a>,
    kept: usize,
    dropped: usize,
    input_size: u64,
    has_moved_headers: bool,
}

impl<'a> Pruned<'a> {
    /// The new file.
    pub fn output(&self) -> &Rewritten<'a> {
        &self.output
    }

    /// How many objects are left.
    pub fn kept(&self) -> usize {
        self.kept
    }

    /// How many are gone.
    pub fn dropped(&self) -> usize {
        self.dropped
    }

    /// By how many bytes the file is shorter.
    pub fn saved_bytes(&self) -> u64 {
        self.input_size.saturating_sub(self.output.size())
    }

    /// Whether an ELF file's program headers have moved. Loaders accept that, but GNU `strip` and
    /// old releases of patchelf can break such a file, so run them first.
    pub fn has_moved_headers(&self) -> bool {
        self.has_moved_headers
    }

    /// How many freed bytes stay in the file as zeros. In a Windows file, all of them do.
    pub fn zeroed_bytes(&self) -> u64 {
        (self.output.freed as u64).saturating_sub(self.saved_bytes())
    }
}

/// Keeps, of each bundle, what the HIP runtime would load on the GPUs of `keep`: every feature
/// variant that a target leaves open, and a generic object where the GPU has none of its own.
/// Fails if a bundle has nothing for one of them. OpenMP's images, and objects that a scan has
/// found outside a bundle, all stay.
///
/// ```
/// # let bytes = std::fs::read("fixtures/hip/libtwo.so")?;
/// let program = amdpatch::Program::parse(&bytes)?;
/// let pruned = amdpatch::prune(&program, &["gfx1030".parse()?])?;
/// let mut smaller = Vec::new();
/// pruned.output().write_to(&mut smaller)?;
/// assert_eq!(pruned.saved_bytes(), (bytes.len() - smaller.len()) as u64);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn prune<'a>(program: &Program<'a>, keep: &[Target]) -> Result<Pruned<'a>> {
    if keep.is_empty() {
        return Err(Error::new(
            ErrorKind::InvalidArgument,
            "there is no target to keep; give at least one",
        ));
    }
    let (are_dropped, output) =
        program.rewrite(program.parts(), Fit::Shrink, |bundle| prune_bundle(bundle, keep))?;
    let dropped = are_dropped.iter().filter(|&&is_dropped| is_dropped).count();
    let has_moved_headers = output.size() < program.bytes.len() as u64
        && program.format() == Format::Elf
        && has_displaced_segments(&output.start(ELF_HEADER_SIZE)?);
    Ok(Pruned {
        has_moved_headers,
        output,
        kept: are_dropped.len() - dropped,
        dropped,
        input_size: program.bytes.len() as u64,
    })
}

/// For each object, whether it is dropped, and the change that does so.
fn prune_bundle(bundle: &Visit<'_>, keep: &[Target]) -> Result<Vec<(bool, Change)>> {
    let kept = kept_entries(bundle, keep)?;
    let mut outcomes = Vec::new();
    for object in &bundle.objects {
        let is_unused = object.entry_index().is_some_and(|entry| !kept.contains(&entry));
        let is_dropped = is_unused && object.is_in_own_table();
        outcomes.push((is_dropped, Change { is_dropped, ..Change::default() }));
    }
    Ok(outcomes)
}

/// The entries that the runtime would load from. The members of an archive share an entry, which
/// stays or goes as a whole.
fn kept_entries(bundle: &Visit<'_>, keep: &[Target]) -> Result<BTreeSet<usize>> {
    let offered: Vec<_> = bundle.objects.iter().map(Object::target).collect();
    let mut entries = BTreeSet::new();
    for &target in keep {
        let loaded: Vec<_> = target.modes().flat_map(|mode| mode.choose_from(&offered)).collect();
        if loaded.is_empty()
            && !bundle.has_portable_code()
            && let Some(first) = bundle.objects.first()
        {
            return Err(nothing_for(target, first, &offered));
        }
        for index in loaded {
            entries.extend(bundle.objects[index].entry_index());
        }
    }
    Ok(entries)
}

/// The error for a bundle, whose first object is `first`, that has no code for `target`.
fn nothing_for(target: Target, first: &Object<'_>, offered: &[Option<Target>]) -> Error {
    let names: Vec<_> = offered.iter().flatten().map(ToString::to_string).collect();
    let holder = if first.entry_id().is_some() {
        format!("bundle {}", first.part)
    } else {
        "this file".into()
    };
    let message = format!(
        "{holder} has nothing for {target}, so its kernels could not run there; it has code for {}",
        names.join(", ")
    );
    let family = target.gpu().family();
    let refusal = |advice: &str| Error::new(ErrorKind::Refused, format!("{message}; {advice}"));
    if !offered.iter().flatten().any(|other| other.gpu().family() == family) {
        refusal("none is of its generation, so none can be retargeted to it")
    } else if first.code_object_version().is_none() {
        refusal("only HSA code objects can be retargeted, so build it for that GPU")
    } else {
        refusal(&format!("retarget one of those to {target} first")).with_remedy(Remedy::Retarget)
    }
}
