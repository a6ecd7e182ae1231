//! Dividing a code section among the symbols that point into it.
//!
//! Nothing is assumed of the symbols: they may come in any order, share a place, overlap, or have no
//! size. The functions that result are in file order and lie in the section. Two of them either have
//! the same code, or share no byte of it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use super::kernel_header;
use crate::container::bytes::region::Region;
use crate::container::layout::{Function, Resources};
use crate::error::{Error, Result};
use crate::text::Text;

pub(crate) const S_NOP_0: u32 = 0xbf80_0000;
pub(crate) const S_CODE_END: u32 = 0xbf9f_0000;
/// What tools put between functions.
pub(crate) const PADDING: [u32; 3] = [0, S_NOP_0, S_CODE_END];

/// What a symbol says is at its place. Where symbols disagree, the earliest of these holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    KernelWithHeader,
    Kernel,
    Helper,
    Data,
}

/// Where a function, or data among the functions, starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start<'a> {
    pub name: Region<'a>,
    pub kind: Kind,
    /// Counted from the start of the section.
    pub offset: u64,
    /// 0 if the symbol does not say.
    pub size: u64,
    pub is_global: bool,
    pub resources: Resources,
    /// The offset of its descriptor in the outermost buffer.
    pub descriptor: Option<usize>,
}

impl<'a> Start<'a> {
    pub fn new(name: Region<'a>, kind: Kind, offset: u64, size: u64) -> Self {
        Self {
            name,
            kind,
            offset,
            size,
            is_global: true,
            resources: Resources::default(),
            descriptor: None,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        (self.offset, self.kind)
            .cmp(&(other.offset, other.kind))
            .then_with(|| self.name.bytes.cmp(other.name.bytes))
            .then(self.descriptor.cmp(&other.descriptor))
    }

    fn locate(&self, error: Error) -> Error {
        error.within(format_args!("function `{}`", Text::new(self.name.bytes)))
    }
}

/// What becomes of the bytes that no symbol covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gaps {
    /// They are helpers with no name, as the local functions of a stripped file must be.
    AreCode,
    AreSkipped,
}

#[derive(Debug)]
pub(crate) struct CodeSection<'a> {
    pub data: Region<'a>,
    /// Where it is loaded.
    pub address: u64,
    pub starts: Vec<Start<'a>>,
}

impl<'a> CodeSection<'a> {
    /// Its functions. Each ends where its symbol says, and at the latest where the next one starts.
    pub fn divide(mut self, gaps: Gaps) -> Result<Vec<Function>> {
        self.starts.sort_unstable_by(Start::order);
        let mut functions = Vec::with_capacity(self.starts.len());
        let mut covered = self.data.start;
        let mut places = self.starts.chunk_by(|one, other| one.offset == other.offset).peekable();
        while let Some(aliases) = places.next() {
            let mut span = self.claimed_by(aliases)?;
            if let Some(next) = places.peek() {
                let distance = next[0].offset - aliases[0].offset;
                span = span.part(0, distance.min(span.len() as u64), "its code")?;
            }
            if gaps == Gaps::AreCode {
                functions.extend(self.unnamed_helper(covered..span.start));
            }
            covered = span.end();
            self.add_named(aliases, span, &mut functions)?;
        }
        if gaps == Gaps::AreCode {
            functions.extend(self.unnamed_helper(covered..self.data.end()));
        }
        Ok(functions)
    }

    /// The bytes of the largest of some symbols at one place. If none has a size, they are the rest of
    /// the section.
    fn claimed_by(&self, aliases: &[Start<'_>]) -> Result<Region<'a>> {
        let first = &aliases[0];
        let span = match aliases.iter().map(|alias| alias.size).max() {
            None | Some(0) => self.data.rest(first.offset, "its code"),
            Some(size) => self.data.part(first.offset, size, "its code"),
        };
        span.map_err(|error| first.locate(error))
    }

    /// Adds a function for each name of `span`. `aliases` are sorted.
    fn add_named(
        &self,
        aliases: &[Start<'_>],
        span: Region<'_>,
        functions: &mut Vec<Function>,
    ) -> Result<()> {
        let first = &aliases[0];
        let mut code = span;
        let mut in_header = None;
        match first.kind {
            Kind::Data => return Ok(()),
            Kind::KernelWithHeader => {
                let kernel = kernel_header::read(span).map_err(|error| first.locate(error))?;
                code = kernel.code;
                in_header = Some(kernel.resources);
            }
            Kind::Kernel | Kind::Helper => {}
        }

        let sized_name = aliases.iter().find(|alias| alias.size > 0).map(|alias| alias.name.bytes);
        let empty_names = empty_names(aliases);
        let is_global = aliases.iter().any(|alias| alias.is_global);
        let first_added = functions.len();
        let mut previous_name = None;
        // Another label on a kernel is not a helper.
        for alias in aliases.iter().take_while(|alias| alias.kind == first.kind) {
            let name = Some(alias.name.bytes);
            // Two tables may hold the same symbol.
            if name == previous_name {
                continue;
            }
            previous_name = name;
            functions.push(Function {
                name: alias.name.range(),
                code: code.range(),
                address: self.address_of(code),
                is_helper: first.kind == Kind::Helper,
                is_global,
                is_empty: empty_names.contains(alias.name.bytes),
                descriptor: if in_header.is_some() { Some(span.start) } else { alias.descriptor },
                resources: in_header.unwrap_or(alias.resources),
            });
            // The name that has a size comes first. The others may be empty kernels just before it.
            if name == sized_name {
                functions[first_added..].rotate_right(1);
            }
        }
        Ok(())
    }

    /// `None` if the gap has only padding.
    fn unnamed_helper(&self, gap: Range<usize>) -> Option<Function> {
        let code = without_padding(self.data.at(gap))?;
        Some(Function {
            name: 0..0,
            code: code.range(),
            address: self.address_of(code),
            is_helper: true,
            is_global: false,
            is_empty: false,
            descriptor: None,
            resources: Resources::default(),
        })
    }

    fn address_of(&self, code: Region<'_>) -> u64 {
        self.address.wrapping_add((code.start - self.data.start) as u64)
    }
}

fn without_padding(gap: Region<'_>) -> Option<Region<'_>> {
    let (words, _) = gap.bytes.as_chunks();
    let first = words.iter().position(is_code)?;
    let last = words.iter().rposition(is_code)?;
    Some(gap.at(gap.start + 4 * first..gap.start + 4 * (last + 1)))
}

fn is_code(word: &[u8; 4]) -> bool {
    !PADDING.contains(&u32::from_le_bytes(*word))
}

/// Those of some names at one place whose symbols say that they have no code, although another has some.
fn empty_names<'a>(aliases: &[Start<'a>]) -> BTreeSet<&'a [u8]> {
    let mut names = BTreeSet::new();
    if aliases.iter().all(|alias| alias.size == 0) {
        return names;
    }
    // A descriptor says nothing of the size.
    for alias in aliases.iter().filter(|alias| alias.size == 0 && alias.descriptor.is_none()) {
        names.insert(alias.name.bytes);
    }
    for alias in aliases.iter().filter(|alias| alias.size > 0) {
        names.remove(alias.name.bytes);
    }
    names
}
