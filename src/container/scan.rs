//! Finding code objects and bundles that no table lists, as in a byte array of a host.
//!
//! A magic number only makes a candidate. It counts if all its tables can be read, and it has code.

use std::ops::Range;

use goblin::elf::header::EM_AMDGPU;
use memchr::memmem;

use super::bytes::region::Region;
use super::elf::{self, Elf};
use super::hsa::code_object;
use super::layout::ObjectSpan;
use super::offload::{bundle, compressed};
use super::part::Part;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::{FALSE_CANDIDATES, Limits};

/// What a scan has found, in file order.
#[derive(Debug, Default)]
pub(super) struct Embedded {
    pub bundles: Vec<Part>,
    /// Those that are in none of the bundles.
    pub objects: Vec<ObjectSpan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Object,
    Bundle,
}

/// Scans all of `file` but the ranges that are `known`, which share no byte.
pub(super) fn scan(
    file: Region<'_>,
    mut known: Vec<Range<usize>>,
    limits: &Limits,
) -> Result<Embedded> {
    known.sort_by_key(|range| range.start);
    known.push(file.end()..file.end());
    let mut scanner = Scanner { limits, found: Embedded::default(), false_candidates: 0 };
    let mut start = file.start;
    for range in known {
        if start < range.start {
            scanner.scan_gap(file.at(start..range.start))?;
        }
        start = start.max(range.end);
    }
    Ok(scanner.found)
}

struct Scanner<'l> {
    limits: &'l Limits,
    found: Embedded,
    false_candidates: usize,
}

impl Scanner<'_> {
    fn scan_gap(&mut self, gap: Region<'_>) -> Result<()> {
        let mut proved_end = gap.start;
        for (start, kind) in candidates(gap) {
            if start < proved_end {
                continue;
            }
            let rest = gap.at(start..gap.end());
            let end = match kind {
                Kind::Object => self.add_object(rest),
                Kind::Bundle => self.add_bundle(rest),
            };
            match end {
                Ok(Some(end)) => proved_end = end,
                Ok(None) => self.count_false_candidate(start)?,
                // What is past a limit may well be code.
                Err(error) if error.kind() == ErrorKind::LimitExceeded => return Err(error),
                Err(_) => self.count_false_candidate(start)?,
            }
        }
        Ok(())
    }

    /// Each may take as long to rule out as the file is long.
    fn count_false_candidate(&mut self, start: usize) -> Result<()> {
        self.false_candidates += 1;
        if self.false_candidates <= FALSE_CANDIDATES {
            return Ok(());
        }
        let message = format!(
            "more than {FALSE_CANDIDATES} places start like a code object or a bundle, and are none; cut out the part that has the code"
        );
        Err(Error::new(ErrorKind::LimitExceeded, message).at(start))
    }

    /// Gives the end of the object that `rest` starts with, if it has code.
    fn add_object(&mut self, rest: Region<'_>) -> Result<Option<usize>> {
        let size = size_of_elf(&Elf::parse(rest, self.limits)?)?;
        let file = rest.part(0, size, "a code object")?;
        let object = code_object::span(file, self.limits)?;
        if object.layout(file, self.limits)?.functions.is_empty() {
            return Ok(None);
        }
        self.found.objects.push(object);
        Ok(Some(file.end()))
    }

    /// Gives the end of the bundle that `rest` starts with, if it has an object.
    fn add_bundle(&mut self, rest: Region<'_>) -> Result<Option<usize>> {
        let part = Part::of_bundle(rest, self.limits)?.fixed();
        if !part.has_objects(rest, self.limits)? {
            return Ok(None);
        }
        let end = part.range.end;
        self.found.bundles.push(part);
        Ok(Some(end))
    }
}

/// The places that start like an object for an AMD GPU or like a bundle, in order.
fn candidates(gap: Region<'_>) -> Vec<(usize, Kind)> {
    let mut places = Vec::new();
    for at in memmem::find_iter(gap.bytes, elf::MAGIC) {
        if elf::machine(Region::whole(&gap.bytes[at..])) == Some(EM_AMDGPU) {
            places.push((gap.start + at, Kind::Object));
        }
    }
    for at in memmem::find_iter(gap.bytes, bundle::MAGIC) {
        if bundle::has_plausible_header(&gap.bytes[at..]) {
            places.push((gap.start + at, Kind::Bundle));
        }
    }
    for at in memmem::find_iter(gap.bytes, compressed::MAGIC) {
        if compressed::has_plausible_header(&gap.bytes[at..]) {
            places.push((gap.start + at, Kind::Bundle));
        }
    }
    places.sort_unstable();
    places
}

/// An ELF file does not say how long it is. It ends with the last thing that its headers describe.
fn size_of_elf(elf: &Elf<'_>) -> Result<u64> {
    let header = &elf.header;
    let section_table = u64::from(header.e_shentsize) * elf.sections.len() as u64;
    let segment_table = u64::from(header.e_phentsize) * u64::from(header.e_phnum);
    let mut size = header.e_shoff.saturating_add(section_table);
    size = size.max(header.e_phoff.saturating_add(segment_table));
    for segment in elf.segments()? {
        size = size.max(segment.p_offset.saturating_add(segment.p_filesz));
    }
    for section in &elf.sections {
        size = size.max((elf.data(section)?.end() - elf.file.start) as u64);
    }
    Ok(size)
}
