//! Going through a file's objects, with only the bundles at hand inflated.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Object, Program, Rewritten};
use crate::container::{Change, Fit, Fitting, NewPart, Opened, Part};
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

/// What came of the work on one part.
struct Outcome<T> {
    result: T,
    /// `None` if no object of the part changed.
    new_part: Option<NewPart>,
}

impl Visit<'_> {
    /// The bytes that the offsets of its objects refer to.
    fn buffer(&self) -> &[u8] {
        match &self.inflated {
            Some(inflated) => inflated,
            None => self.input,
        }
    }

    pub fn has_portable_code(&self) -> bool {
        self.opened.has_portable_code(self.buffer())
    }

    /// The inflated data, unless an object that was cloned still shares it.
    fn into_inflated(self) -> Option<Vec<u8>> {
        drop(self.objects);
        Arc::into_inner(self.inflated?)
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
        let (results, _) =
            self.rewrite_objects(Fit::InPlace, |object| Ok((work(object)?, Change::default())))?;
        Ok(results)
    }

    /// `work` gives a result and a change for each object. Fails if there is no object.
    pub(crate) fn rewrite_objects<T: Send>(
        &self,
        fit: Fit,
        work: impl Fn(&Object<'a>) -> Result<(T, Change)> + Sync,
    ) -> Result<(Vec<T>, Rewritten<'a>)> {
        self.rewrite(self.parts(), fit, |visit| {
            parallel::map(visit.objects.len(), |(), index| work(&visit.objects[index]))
        })
    }

    /// The objects of one part. There are none past the last part.
    pub(crate) fn objects_of(&self, part: usize) -> Result<Vec<Object<'a>>> {
        if !self.parts().contains(&part) {
            return Ok(Vec::new());
        }
        Ok(self.open(part, &mut Vec::new())?.objects)
    }

    /// The indexes of the parts. A part is a bundle, or the objects of a file that has no bundle.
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
        let (by_part, output) = self.rewrite_parts(parts, fit, |visit| {
            let (results, changes): (Vec<T>, Vec<Change>) = work(visit)?.into_iter().unzip();
            Ok((results, changes))
        })?;
        let results: Vec<T> = by_part.into_iter().flatten().collect();
        if results.is_empty() {
            return Err(self.no_machine_code());
        }
        Ok((results, output))
    }

    /// `work` gives one result for a part, and a change for each of its objects or for none.
    pub(crate) fn rewrite_parts<T: Send>(
        &self,
        parts: Range<usize>,
        fit: Fit,
        work: impl Fn(&Visit<'a>) -> Result<(T, Vec<Change>)> + Sync,
    ) -> Result<(Vec<T>, Rewritten<'a>)> {
        let fitting = Fitting::new(&self.tree, fit);
        let outcomes = parallel::map(parts.len(), |spare: &mut Vec<u8>, index| {
            self.rewrite_part(parts.start + index, &fitting, spare, &work)
        })?;
        let mut results = Vec::new();
        let mut new_parts = BTreeMap::new();
        let mut freed = 0;
        for (index, outcome) in parts.zip(outcomes) {
            results.push(outcome.result);
            if let Some(new) = outcome.new_part {
                let old = &self.tree.parts[index];
                freed += old.range.len().saturating_sub(new.size(old));
                new_parts.insert(index, new);
            }
        }
        let edits = self.tree.assemble(self.bytes, new_parts, fit, &self.options.limits)?;
        Ok((results, Rewritten { input: self.bytes, edits, freed }))
    }

    /// `spare` is a buffer that the thread keeps from one part to the next, because mapping fresh
    /// pages for each bundle would cost as much as inflating it.
    fn rewrite_part<T>(
        &self,
        index: usize,
        fitting: &Fitting<'_>,
        spare: &mut Vec<u8>,
        work: &impl Fn(&Visit<'a>) -> Result<(T, Vec<Change>)>,
    ) -> Result<Outcome<T>> {
        let visit = self.open(index, spare)?;
        let (result, changes) = work(&visit)?;
        let mut new_part = None;
        if !changes.iter().all(Change::is_none) {
            let part = &self.tree.parts[index];
            let rewritten = part
                .rewrite(visit.buffer(), &visit.opened, changes, fitting, &self.options.limits)
                .map_err(|error| part.locate(error, index, self.bytes))?;
            new_part = Some(rewritten);
        }
        if let Some(buffer) = visit.into_inflated() {
            *spare = buffer;
        }
        Ok(Outcome { result, new_part })
    }

    /// The error for a file whose bundles hold no object.
    pub(crate) fn no_machine_code(&self) -> Error {
        let first = match self.open(0, &mut Vec::new()) {
            Ok(first) => first,
            Err(error) => return error,
        };
        let only = |what: &str| {
            let message = format!("this file's bundles hold no AMD machine code, only {what}");
            Error::new(ErrorKind::NoGpuCode, message).at(self.tree.parts[0].range.start)
        };
        if first.opened.has_nvidia_code(first.buffer()) {
            return only("NVIDIA GPU code");
        }
        match first.opened.other_code(first.buffer()) {
            Some(other) => {
                let what = format!("{}; {}", other.description(), other.consequence());
                only(&what).with_other_code(other)
            }
            None => only("empty entries or another vendor's code"),
        }
    }

    /// Finds the objects of a part. A compressed one takes `spare` to inflate into.
    fn open(&self, index: usize, spare: &mut Vec<u8>) -> Result<Visit<'a>> {
        if let Some(observer) = &self.observer {
            observer(index, self.tree.parts.len());
        }
        let part = &self.tree.parts[index];
        let inflated =
            self.inflate(part, spare).map_err(|error| part.locate(error, index, self.bytes))?;
        let buffer = match &inflated {
            Some(inflated) => inflated,
            None => self.bytes,
        };
        let opened = part
            .open(buffer, &self.options.limits)
            .map_err(|error| part.locate_in_contents(error, index, self.bytes))?;
        let mut objects = Vec::with_capacity(opened.objects.len());
        for span in &opened.objects {
            let mut span = span.clone();
            span.target = span.target.or(self.options.assume);
            let inflated = inflated.clone();
            objects.push(Object { program: self.clone(), part: index, inflated, span });
        }
        Ok(Visit { objects, opened, inflated, input: self.bytes })
    }

    /// `None` if the part is not compressed.
    fn inflate(&self, part: &Part, spare: &mut Vec<u8>) -> Result<Option<Arc<Vec<u8>>>> {
        if part.inflated_size().is_none() {
            return Ok(None);
        }
        part.inflate(self.bytes, spare)?;
        if self.options.checks_hashes {
            part.check_hash(spare)?;
        }
        Ok(Some(Arc::new(std::mem::take(spare))))
    }
}

#[cfg(test)]
mod tests {
    use amdpatch_testkit::bundle;

    use super::*;
    use crate::container::{Edits, Rope};

    const OBJECT: &[u8] = include_bytes!("../../fixtures/hsa/mix-gfx1030.co");
    const ADDED: [u8; 5001] = [7; 5001];

    fn objects(file: &[u8]) -> Vec<Vec<u8>> {
        Program::parse(file).unwrap().map_objects(|object| Ok(object.bytes().to_vec())).unwrap()
    }

    /// One edit, whose rope refers to the object's own buffer.
    fn lengthened(object: &Object<'_>) -> Result<((), Change)> {
        let mut rope = Rope::of_input(object.span.range.clone());
        rope.push(&ADDED);
        let mut edits = Edits::default();
        edits.splice(object.span.range.clone(), rope);
        Ok(((), edits.into()))
    }

    #[test]
    fn a_spliced_object_grows_in_every_container() {
        let archive = bundle::archive(&[("a", OBJECT), ("odd", b"x"), ("b", OBJECT)]);
        let plain = bundle::plain(&[("gfx1030", &archive), ("gfx1031", OBJECT)], 4096);
        let mut files = vec![
            OBJECT.to_vec(),
            include_bytes!("../../fixtures/hip/libtwo.so").to_vec(),
            include_bytes!("../../fixtures/hip/libtwo.a").to_vec(),
        ];
        if cfg!(feature = "compression") {
            files.push(bundle::compressed(&plain, 3, bundle::ZSTD));
            files.push(include_bytes!("../../fixtures/hip/two.dll").to_vec());
        }
        files.extend([archive, plain]);
        for file in files {
            let program = Program::parse(&file).unwrap();
            let (_, rewritten) = program.rewrite_objects(Fit::Grow, lengthened).unwrap();
            let mut output = Vec::new();
            rewritten.write_to(&mut output).unwrap();
            let mut expected = objects(&file);
            for object in &mut expected {
                object.extend(ADDED);
            }
            assert!(objects(&output) == expected);
        }
    }
}
