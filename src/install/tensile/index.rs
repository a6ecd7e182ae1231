//! Making Tensile's indexes lead to the files of another GPU.
//!
//! A predicate cannot simply name the new GPU. The library has its own list of GPUs: it aborts on a name that
//! is not there, and takes some that are for others, so that it silently falls back to its slow kernels. The
//! file's name has already chosen the GPU, so the test of the GPU is taken out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem;
use rmpv::ValueRef;
use serde::de::IgnoredAny;

use super::names::{IndexKind, kind_of_index};
use crate::container::Region;
use crate::container::msgpack::{self, field, set_field, text};
use crate::error::{Error, ErrorKind, Result};
use crate::install::gpu_name::GpuName;
use crate::target::Gpu;
use crate::text::Text;

/// Their values are the names of kernels, which stay as they are in the code.
const KERNEL_NAME_KEYS: [&str; 4] = ["name", "kernelName", "customKernelName", "func_name"];

/// What is to change in an index.
#[derive(Clone, Copy, Debug)]
pub(in crate::install) struct Renaming<'a> {
    /// The name that the index has for the source.
    pub from: &'a str,
    pub to: Gpu,
    /// Whether other GPUs read this index too.
    pub is_shared: bool,
    /// Whether the source's files stay beside the new ones.
    pub keeps_source: bool,
}

/// Fails if the index is damaged.
pub(in crate::install) fn validate(path: &Path, bytes: &[u8]) -> Result<()> {
    // Skipping through it is quick and takes no memory, but only decoding says where the damage is.
    let mut rest = bytes;
    let is_whole = rmp_serde::from_read::<_, IgnoredAny>(&mut rest).is_ok() && rest.is_empty();
    if !is_whole && kind_of_index(path) != IndexKind::NotMessagePack {
        decode(bytes)?;
    }
    Ok(())
}

fn decode(bytes: &[u8]) -> Result<ValueRef<'_>> {
    let (root, rest) = msgpack::decode(Region::whole(bytes), "the index")?;
    if rest.len() > 0 {
        return Err(Error::malformed(rest.start, "the index goes on after its end; it is damaged"));
    }
    Ok(root)
}

/// The GPU that a first index is really for, if it names just one and that is not `own`. Users copy another
/// GPU's files to their own GPU's names.
pub(in crate::install) fn other_gpu_in(bytes: &[u8], own: &str) -> Option<String> {
    let root = decode(bytes).ok()?;
    let mut gpus = BTreeSet::new();
    for text in texts_in(field(&root, "library")?) {
        gpus.extend(GpuName::find(text).map(|found| &text[found.name]));
    }
    match Vec::from_iter(gpus)[..] {
        [only] if only != own => Some(only.to_owned()),
        _ => None,
    }
}

/// Every text in a value, keys included, but for the names of kernels.
fn texts_in<'a>(root: &ValueRef<'a>) -> Vec<&'a str> {
    let mut texts = Vec::new();
    let mut waiting = vec![root];
    while let Some(value) = waiting.pop() {
        match value {
            ValueRef::Array(items) => waiting.extend(items),
            ValueRef::Map(pairs) => {
                for (key, value) in pairs {
                    waiting.push(key);
                    if !is_kernel_name(text(key).unwrap_or_default(), value) {
                        waiting.push(value);
                    }
                }
            }
            _ => texts.extend(text(value)),
        }
    }
    texts
}

fn is_kernel_name(key: &str, value: &ValueRef<'_>) -> bool {
    KERNEL_NAME_KEYS.contains(&key) && text(value).is_some()
}

/// The index after the renaming, or `None` if nothing in it changes.
pub(in crate::install) fn rename_in(
    path: &Path,
    bytes: &[u8],
    renaming: Renaming<'_>,
) -> Result<Option<Vec<u8>>> {
    let kind = kind_of_index(path);
    if kind == IndexKind::NotMessagePack {
        return Err(unknown_shape(
            0,
            "it is YAML or compressed, and only MessagePack is rewritten",
        ));
    }
    let mut root = decode(bytes)?;
    check_shape(kind, &root)?;
    if memmem::find(bytes, b"gfx").is_none() {
        return Ok(None);
    }

    // A value can only borrow its text, so the new names are made first.
    let names = NewNames::for_texts_in(&root, renaming);
    let rewriter = Rewriter { index: Region::whole(bytes), renaming, names: &names };
    match kind {
        IndexKind::Mapping => rewriter.rewrite_mapping(&mut root)?,
        IndexKind::ExtOps => rewriter.rewrite_ext_ops(&mut root)?,
        _ => rewriter.rewrite(&mut root)?,
    }
    let new = msgpack::encode(&root)?;
    Ok(if new == bytes { None } else { Some(new) })
}

fn check_shape(kind: IndexKind, root: &ValueRef<'_>) -> Result<()> {
    let ValueRef::Map(pairs) = root else { return Err(unknown_shape(0, "it is no map")) };
    match kind {
        IndexKind::Mapping => {
            if pairs.iter().any(|(first, file)| first.as_u64().is_none() || text(file).is_none()) {
                return Err(unknown_shape(0, "it is no map from numbers to files"));
            }
        }
        IndexKind::ExtOps => {
            if pairs.iter().any(|(gpu, _)| text(gpu).and_then(GpuName::find).is_none()) {
                return Err(unknown_shape(0, "it is no map from GPUs to kernels"));
            }
        }
        _ => {
            let has_solutions = matches!(field(root, "solutions"), Some(ValueRef::Array(_)));
            if !has_solutions || field(root, "library").and_then(type_of).is_none() {
                return Err(unknown_shape(0, "it lacks a list of `solutions` or a `library`"));
            }
        }
    }
    Ok(())
}

fn unknown_shape(offset: usize, why: impl std::fmt::Display) -> Error {
    let message = format!(
        "this index has an unknown shape: {why}; a move that keeps the source's label needs no change to it"
    );
    Error::new(ErrorKind::Refused, message).at(offset)
}

fn always<'a>() -> ValueRef<'a> {
    ValueRef::Map(vec![("type".into(), "TruePred".into())])
}

fn type_of<'a>(node: &ValueRef<'a>) -> Option<&'a str> {
    text(field(node, "type")?)
}

/// The new form of each text in an index that names the source.
#[derive(Debug, Default)]
struct NewNames(BTreeMap<String, String>);

impl NewNames {
    fn for_texts_in(root: &ValueRef<'_>, renaming: Renaming<'_>) -> Self {
        let mut names = Self::default();
        for old in texts_in(root) {
            names.add(old, renaming);
        }
        names
    }

    fn add(&mut self, old: &str, renaming: Renaming<'_>) {
        if old.contains(renaming.from)
            && let Some(found) = GpuName::find(old)
            && old[found.name.clone()] == *renaming.from
        {
            self.0.insert(old.to_owned(), found.replaced(old, renaming.to));
        }
    }

    /// Renames `value`, if it is a text that names the source.
    fn apply<'a>(&'a self, value: &mut ValueRef<'a>) {
        if let Some(new) = text(value).and_then(|old| self.0.get(old)) {
            *value = new.as_str().into();
        }
    }
}

struct Rewriter<'a> {
    index: Region<'a>,
    renaming: Renaming<'a>,
    names: &'a NewNames,
}

impl<'a> Rewriter<'a> {
    fn rewrite_mapping(&self, root: &mut ValueRef<'a>) -> Result<()> {
        if self.renaming.keeps_source && self.renaming.is_shared {
            let message = "this index leads from each solution to one file, so it cannot serve the source and the new GPU at once; to keep the source, retarget a copy";
            return Err(Error::new(ErrorKind::Refused, message));
        }
        if let ValueRef::Map(pairs) = root {
            for (_, file) in pairs {
                self.names.apply(file);
            }
        }
        Ok(())
    }

    fn rewrite_ext_ops(&self, root: &mut ValueRef<'a>) -> Result<()> {
        let ValueRef::Map(pairs) = root else { return Ok(()) };
        let is_source = |gpu: &ValueRef<'_>| text(gpu) == Some(self.renaming.from);
        let Some(index) = pairs.iter().position(|(gpu, _)| is_source(gpu)) else { return Ok(()) };
        let (mut gpu, mut kernels) = pairs[index].clone();
        self.names.apply(&mut gpu);
        self.rewrite(&mut kernels)?;
        if !self.renaming.keeps_source {
            pairs.remove(index);
        }
        // Pruning leaves the entries of the GPUs whose files it removes.
        pairs.retain(|(other, _)| *other != gpu);
        pairs.push((gpu, kernels));
        Ok(())
    }

    /// Rewrites all that is known to name a GPU, and fails if anything else names one wrongly.
    fn rewrite(&self, node: &mut ValueRef<'a>) -> Result<()> {
        let node_type = type_of(node);
        if node_type == Some("AMDGPU") {
            self.drop_test_of_gpu(node)?;
        }
        match node {
            ValueRef::Array(items) => {
                for item in items {
                    self.rewrite(item)?;
                }
            }
            ValueRef::Map(pairs) => {
                for (key, value) in pairs {
                    self.rewrite(key)?;
                    self.rewrite_field(node_type, text(key).unwrap_or_default(), value)?;
                }
            }
            ValueRef::String(string) => self.check_gpu_in(string.as_bytes())?,
            ValueRef::Binary(bytes) | ValueRef::Ext(_, bytes) => self.check_gpu_in(bytes)?,
            _ => {}
        }
        Ok(())
    }

    fn rewrite_field(
        &self,
        node_type: Option<&str>,
        key: &str,
        value: &mut ValueRef<'a>,
    ) -> Result<()> {
        if text(value).is_none() {
            self.rewrite(value)?;
            // hipBLASLt takes a solution's predicate for one of the type `AMDGPU`, and crashes on any other.
            let is_left_empty =
                type_of(value) == Some("AMDGPU") && field(value, "value") == Some(&always());
            if is_left_empty && key == "predicate" {
                *value = always();
            }
            return Ok(());
        }
        if is_kernel_name(key, value) {
            return Ok(());
        }
        if key == "co_path" || (node_type == Some("Placeholder") && key == "value") {
            self.names.apply(value);
        }
        self.rewrite(value)
    }

    /// `predicate` is `{type: AMDGPU, value: TEST}`. Other tests beside that of the GPU stay, such as one
    /// of its number of compute units.
    fn drop_test_of_gpu(&self, predicate: &mut ValueRef<'a>) -> Result<()> {
        let Some(test) = field(predicate, "value") else { return Ok(()) };
        let all = match (type_of(test), field(test, "value")) {
            (Some("And"), Some(ValueRef::Array(all))) => all.as_slice(),
            _ => std::slice::from_ref(test),
        };
        let mut others = Vec::new();
        for one in all {
            if type_of(one) == Some("Processor") {
                self.check_can_drop(one)?;
            } else {
                others.push(one.clone());
            }
        }
        if others.is_empty() {
            set_field(predicate, "value", always());
        } else if others.len() < all.len() {
            let mut rest = test.clone();
            set_field(&mut rest, "value", ValueRef::Array(others));
            set_field(predicate, "value", rest);
        }
        Ok(())
    }

    fn check_can_drop(&self, test: &ValueRef<'a>) -> Result<()> {
        let gpu = field(test, "value").and_then(text).unwrap_or_default();
        let place = self.index.around(gpu.as_bytes()).start;
        if self.renaming.is_shared {
            return Err(unknown_shape(place, "several GPUs share it, and it tells them apart"));
        }
        if gpu != self.renaming.from && gpu != self.renaming.to.to_string() {
            let gpu = Text::new(gpu.as_bytes());
            let why = format!("it is named for {}, but asks for `{gpu}`", self.renaming.from);
            return Err(unknown_shape(place, why));
        }
        Ok(())
    }

    /// Fails if a text that stays as it is names the source, or leads one GPU to the files of another.
    fn check_gpu_in(&self, bytes: &[u8]) -> Result<()> {
        let is_renamed = !self.index.bytes.as_ptr_range().contains(&bytes.as_ptr());
        if is_renamed {
            return Ok(());
        }
        let from = self.renaming.from;
        let place = self.index.around(bytes).start;
        if memmem::find(bytes, from.as_bytes()).is_some() {
            let why = format!("it names {from} here, for a purpose that is not known");
            return Err(unknown_shape(place, why));
        }
        let text = String::from_utf8_lossy(bytes);
        let Some(found) = GpuName::find(&text) else { return Ok(()) };
        let named = &text[found.name];
        if !self.renaming.is_shared && Some(named) != self.renaming.to.name() {
            let why = format!("it is for {from}, but names {named} here");
            return Err(unknown_shape(place, why));
        }
        Ok(())
    }
}
