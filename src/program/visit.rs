//! Going through a file's objects, with only the bundles at hand inflated.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Object, Program, Rewritten};
use crate::container::{Change, Fit, NewPart, Opened};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;

/// The objects of one bundle, or of one file that is in none.
#[derive(Debug)]
pub(crate) struct Visit<'a> {
    pub objects: Vec<Object<'a>>,
    opened: Opened,
    inflated: Option<Arc<Vec<u8>>>,
    input: &'a [u8],
}

impl Visit<'_> {
    fn buffer(&self) -> &[u8] {
        self.inflated.as_deref().map_or(self.input, Vec::as_slice)
    }

    pub fn has_portable_code(&self) -> bool {
        self.opened.has_portable_code(self.buffer())
    }
}

impl<'a> Program<'a> {
    /// The objects in file order: one for each target and translation unit. A compressed bundle is
    /// inflated when its first object is reached.
    pub fn objects(&self) -> impl Iterator<Item = Result<Object<'a>>> {
        (0..self.tree.parts.len()).flat_map(|part| match self.open(part, &mut Vec::new()) {
            Ok(visit) => visit.objects.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// The result of `work` for each object, in file order. With the `parallel` feature it runs on
    /// the current rayon pool, with one inflated bundle for each thread. Fails if there is no object.
    pub fn map_objects<T: Send>(
        &self,
        work: impl Fn(&Object<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        Ok(self.rewrite_objects(|object| Ok((work(object)?, Change::default())))?.0)
    }

    pub(crate) fn rewrite_objects<T: Send>(
        &self,
        work: impl Fn(&Object<'a>) -> Result<(T, Change)> + Sync,
    ) -> Result<(Vec<T>, Rewritten<'a>)> {
        self.rewrite(self.parts(), Fit::InPlace, |visit| {
            parallel::map(visit.objects.len(), |(), index| work(&visit.objects[index]))
        })
    }

    /// There are none past the last part.
    pub(crate) fn objects_of(&self, part: usize) -> Result<Vec<Object<'a>>> {
        Ok(if self.parts().contains(&part) {
            self.open(part, &mut Vec::new())?.objects
        } else {
            Vec::new()
        })
    }

    pub(crate) fn parts(&self) -> Range<usize> {
        0..self.tree.parts.len()
    }

    /// `work` gives a result and a change for each object of a part. Other parts are copied.
    pub(crate) fn rewrite<T: Send>(
        &self,
        parts: Range<usize>,
        fit: Fit,
        work: impl Fn(&Visit<'a>) -> Result<Vec<(T, Change)>> + Sync,
    ) -> Result<(Vec<T>, Rewritten<'a>)> {
        let (each, output) = self.rewrite_parts(parts, fit, |visit| {
            Ok::<(Vec<T>, Vec<Change>), _>(work(visit)?.into_iter().unzip())
        })?;
        let all: Vec<T> = each.into_iter().flatten().collect();
        if all.is_empty() {
            return Err(self.no_machine_code());
        }
        Ok((all, output))
    }

    /// `work` gives one result for a part, and a change for each of its objects or for none.
    pub(crate) fn rewrite_parts<T: Send>(
        &self,
        parts: Range<usize>,
        fit: Fit,
        work: impl Fn(&Visit<'a>) -> Result<(T, Vec<Change>)> + Sync,
    ) -> Result<(Vec<T>, Rewritten<'a>)> {
        let outcomes = parallel::map(parts.len(), |spare: &mut Vec<u8>, index| {
            let index = parts.start + index;
            let part = &self.tree.parts[index];
            let visit = self.open(index, spare)?;
            let (result, changes) = work(&visit)?;
            let is_changed = !changes.iter().all(Change::is_none);
            let new = is_changed
                .then(|| part.rewrite(visit.buffer(), &visit.opened, changes, &self.options.limits))
                .transpose();
            // Mapping fresh pages for each bundle would cost as much as inflating it.
            drop(visit.objects);
            if let Some(buffer) = visit.inflated.and_then(Arc::into_inner) {
                *spare = buffer;
            }
            Ok((result, new.map_err(|error| part.locate(error, index, self.bytes, false))?))
        })?;
        let mut all = Vec::new();
        let mut changed = BTreeMap::<usize, NewPart>::new();
        let mut freed = 0;
        for (index, (result, new)) in parts.zip(outcomes) {
            all.push(result);
            if let Some(new) = new {
                let old = &self.tree.parts[index];
                freed += old.range.len().saturating_sub(new.size(old));
                changed.insert(index, new);
            }
        }
        let edits = self.tree.assemble(self.bytes, changed, fit, &self.options.limits)?;
        Ok((all, Rewritten { input: self.bytes, edits, freed }))
    }

    /// The error for a file whose bundles hold no object.
    pub(crate) fn no_machine_code(&self) -> Error {
        let what = match self.open(0, &mut Vec::new()) {
            Ok(first) if first.opened.has_nvidia_code(first.buffer()) => "NVIDIA GPU code",
            Ok(_) => "bitcode, SPIR-V or nothing",
            Err(error) => return error,
        };
        let message = format!("this file's bundles hold no AMD machine code, only {what}");
        Error::new(ErrorKind::NoGpuCode, message).at(self.tree.parts[0].range.start)
    }

    fn open(&self, index: usize, spare: &mut Vec<u8>) -> Result<Visit<'a>> {
        self.observer.iter().for_each(|observer| observer(index, self.tree.parts.len()));
        let part = &self.tree.parts[index];
        part.inflate(self.bytes, spare, self.options.checks_hashes)
            .map_err(|error| part.locate(error, index, self.bytes, false))?;
        let inflated = part.packing.map(|_| Arc::new(std::mem::take(spare)));
        let buffer = inflated.as_deref().map_or(self.bytes, Vec::as_slice);
        let opened = part
            .open(buffer, &self.options.limits)
            .map_err(|error| part.locate(error, index, self.bytes, true))?;
        let object = |span: &crate::container::ObjectSpan| {
            let mut span = span.clone();
            span.target = span.target.or(self.options.assume);
            Object { program: self.clone(), part: index, inflated: inflated.clone(), span }
        };
        Ok(Visit {
            objects: opened.objects.iter().map(object).collect(),
            opened,
            inflated,
            input: self.bytes,
        })
    }
}
