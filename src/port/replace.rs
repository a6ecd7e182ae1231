//! Putting another code object in the place of one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::container::{Change, Edits, Fit, Format, is_unlinked};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::program::{Kernel, Object, Program, Rewritten, Visit};
use crate::target::Feature;
use crate::text::Text;

/// Puts `new` in the place of the object at `index`, counting from 0 in file order. It must be a code
/// object for the same target, though it may leave open a feature that the old one sets. The host goes
/// on using the old one's kernels and variables, so it must have those too, with the same arguments.
///
/// ```
/// # let bytes = std::fs::read("fixtures/hip/libtwo.so")?;
/// let program = amdpatch::Program::parse(&bytes)?;
/// let first = program.objects().next().expect("an object")?;
/// assert!(amdpatch::replace(&program, 0, first.bytes())?.is_unchanged());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn replace<'a>(program: &Program<'a>, index: usize, new: &[u8]) -> Result<Rewritten<'a>> {
    let old = object_at(program, index)?;
    check_replacement(program, &old, new)?;
    let part = old.part;
    let range = old.span.range.clone();
    // It may hold an inflated bundle, which rewriting inflates again.
    drop(old);
    let (_, output) = program.rewrite_parts(part..part + 1, Fit::Grow, |bundle| {
        Ok(((), changes_to_replace(bundle, range.clone(), new)))
    })?;
    Ok(output)
}

/// A change for each object of the bundle. Only the first that has the bytes at `range` gets an edit.
fn changes_to_replace(bundle: &Visit<'_>, range: Range<usize>, new: &[u8]) -> Vec<Change> {
    let mut changes = vec![Change::default(); bundle.objects.len()];
    for (object, change) in bundle.objects.iter().zip(&mut changes) {
        if object.span.range == range && object.bytes() != new {
            let mut edits = Edits::default();
            edits.replace(range, new);
            *change = edits.into();
            break;
        }
    }
    changes
}

pub(crate) fn object_at<'a>(program: &Program<'a>, index: usize) -> Result<Object<'a>> {
    let mut count = 0;
    for object in program.objects() {
        let object = object?;
        if count == index {
            return Ok(object);
        }
        count += 1;
    }
    let message = format!("there is no object {index}: the file has {count}, counted from 0");
    Err(Error::new(ErrorKind::InvalidArgument, message).with_remedy(Remedy::ListObjects))
}

fn check_replacement(program: &Program<'_>, old: &Object<'_>, new: &[u8]) -> Result<()> {
    let file = Program::parse_with(new, &program.options)
        .map_err(|error| error.within("the replacement"))?;
    check_format(program, old, &file)?;
    let replacement = object_at(&file, 0)?;
    check_target(old, &replacement)?;
    check_kernels(old, &replacement)?;
    check_exports(old, &replacement)
}

fn check_format(program: &Program<'_>, old: &Object<'_>, replacement: &Program<'_>) -> Result<()> {
    let wanted = if old.entry_id().is_some() {
        Format::Hsa
    } else {
        Program::parse_with(old.bytes(), &program.options)?.format()
    };
    if replacement.format() != wanted {
        let message = format!(
            "the replacement must be one {wanted} code object, but its format is {}; take the object out of it",
            replacement.format()
        );
        return Err(Error::new(ErrorKind::InvalidArgument, message).with_remedy(Remedy::Extract));
    }
    if wanted == Format::Hsa && is_unlinked(replacement.bytes) && !is_unlinked(old.bytes()) {
        return Err(Error::new(
            ErrorKind::InvalidArgument,
            "the replacement is not linked, so no runtime could load it; link it with `ld.lld -shared`",
        ));
    }
    Ok(())
}

pub(crate) fn check_target(old: &Object<'_>, replacement: &Object<'_>) -> Result<()> {
    let found = replacement.known_target()?;
    let wanted = old.known_target()?;
    if found.gpu() != wanted.gpu()
        || !covers(found.xnack(), wanted.xnack())
        || !covers(found.sramecc(), wanted.sramecc())
    {
        let message = format!(
            "the replacement is for {found}, but the object is for {wanted}; build it for that target"
        );
        return Err(Error::new(ErrorKind::WrongTarget, message));
    }
    let [old_label, new_label] =
        [old, replacement].map(|object| object.kept_label().unwrap_or(found).gpu());
    if new_label != old_label {
        let message = format!(
            "the replacement has the label {new_label}, but the runtime looks here for {old_label}; translate it in the way that the object was translated"
        );
        return Err(Error::new(ErrorKind::WrongTarget, message));
    }
    let old_source = old.compiled_for()?.unwrap_or(wanted).gpu();
    if let Some(source) = replacement.compiled_for()?
        && ![wanted.gpu(), old_source].contains(&source.gpu())
    {
        let message = format!(
            "the replacement is labelled {found}, but its metadata says that it was compiled for {source}; retarget it to {wanted} first"
        );
        return Err(Error::new(ErrorKind::WrongTarget, message).with_remedy(Remedy::Retarget));
    }
    Ok(())
}

/// Whether code that was built for one setting of a feature runs wherever that for `wanted` does.
fn covers(found: Feature, wanted: Feature) -> bool {
    found == wanted || found == Feature::Any
}

fn check_kernels(old: &Object<'_>, new: &Object<'_>) -> Result<()> {
    let by_name: HashMap<Text<'_>, Kernel<'_>> =
        new.kernels()?.map(|kernel| (kernel.name(), kernel)).collect();
    for kernel in old.kernels()? {
        let name = kernel.name();
        let Some(successor) = by_name.get(&name) else {
            let message = format!(
                "the replacement lacks the kernel `{name}`, which the host still launches; build it from a source that has every kernel"
            );
            return Err(Error::new(ErrorKind::Refused, message));
        };
        check_metadata(kernel, *successor, new)?;
    }
    Ok(())
}

/// The runtime finds a kernel, and lays out its arguments, by the metadata.
pub(crate) fn check_metadata(
    old: Kernel<'_>,
    new: Kernel<'_>,
    replacement: &Object<'_>,
) -> Result<()> {
    let Some(before) = old.described()? else { return Ok(()) };
    let name = old.name();
    let message = match new.described()? {
        // Version 2 has its metadata as YAML, which we do not read.
        None if replacement.code_object_version() == Some(2) => return Ok(()),
        None => format!(
            "the replacement's metadata lacks the kernel `{name}`, so the runtime cannot launch it; add it to `.amdgpu_metadata`"
        ),
        Some(after) if before.launch_name != after.launch_name => format!(
            "the host launches `{}`, but the replacement's metadata names that kernel `{}`; keep its `.name`",
            Text::new(&before.launch_name),
            Text::new(&after.launch_name)
        ),
        Some(after) if before.argument_sizes != after.argument_sizes => format!(
            "the host passes kernel `{name}` arguments of {:?} bytes, but the replacement's takes {:?}; keep its parameters",
            before.argument_sizes, after.argument_sizes
        ),
        Some(after) if before.argument_offsets != after.argument_offsets => format!(
            "the host passes kernel `{name}` arguments at offsets {:?}, but the replacement's takes them at {:?}; keep its parameters",
            before.argument_offsets, after.argument_offsets
        ),
        Some(_) => return Ok(()),
    };
    Err(Error::new(ErrorKind::Refused, message))
}

fn check_exports(old: &Object<'_>, new: &Object<'_>) -> Result<()> {
    let kept: HashSet<Text<'_>> = new.exports()?.collect();
    let Some(name) = old.exports()?.find(|name| !kept.contains(name)) else { return Ok(()) };
    let message = if name.as_bytes().ends_with(b".kd") {
        format!(
            "the replacement does not export `{name}`, so the runtime cannot find that kernel; make it global, and not hidden"
        )
    } else {
        format!(
            "the replacement lacks the variable `{name}`, which the host may look up; build it from a source that has it"
        )
    };
    Err(Error::new(ErrorKind::Refused, message))
}
