//! Dividing a code section among the symbols that point into it.

use super::kernel_header;
use crate::container::bytes::region::Region;
use crate::container::layout::{Function, Resources};
use crate::error::{Error, Result};
use crate::text::Text;

/// What tools put between functions: zeros, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    KernelWithHeader,
    Kernel,
    Helper,
    Data,
}

/// Where a function starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start<'a> {
    pub name: Region<'a>,
    pub kind: Kind,
    /// Counted from the start of the section.
    pub offset: u64,
    /// 0 if the symbol does not say.
    pub size: u64,
    pub resources: Resources,
    pub descriptor: Option<usize>,
}

impl<'a> Start<'a> {
    pub fn new(name: Region<'a>, kind: Kind, offset: u64, size: u64) -> Self {
        Self { name, kind, offset, size, resources: Resources::default(), descriptor: None }
    }
}

/// The functions of `section`, which is loaded at `address`. Each ends where its symbol says, and at
/// the latest where the next one starts. With `gaps_are_code`, what no symbol covers becomes a
/// helper with no name, as the local functions of a stripped file must.
pub(crate) fn divide(
    section: Region<'_>,
    address: u64,
    mut starts: Vec<Start<'_>>,
    gaps_are_code: bool,
) -> Result<Vec<Function>> {
    starts.sort_unstable_by(|a, b| {
        (a.offset, a.kind)
            .cmp(&(b.offset, b.kind))
            .then_with(|| a.name.bytes.cmp(b.name.bytes))
            .then(a.descriptor.cmp(&b.descriptor))
    });
    let address_of = |code: Region<'_>| address.wrapping_add((code.start - section.start) as u64);
    let unnamed = |gap: std::ops::Range<usize>| {
        if !gaps_are_code {
            return None;
        }
        let code = without_padding(section.at(gap))?;
        Some(Function {
            is_helper: true,
            ..Function::kernel(0..0, code.range(), address_of(code), Resources::default())
        })
    };
    let mut functions = Vec::with_capacity(starts.len());
    let mut covered = section.start;
    let mut places = starts.chunk_by(|a, b| a.offset == b.offset).peekable();
    while let Some(aliases) = places.next() {
        let first = aliases[0];
        let within =
            |error: Error| error.within(format_args!("function `{}`", Text::new(first.name.bytes)));
        let size = aliases.iter().map(|alias| alias.size).max().filter(|&size| size > 0);
        let mut span = match size {
            Some(size) => section.part(first.offset, size, "its code"),
            None => section.rest(first.offset, "its code"),
        }
        .map_err(within)?;
        if let Some(next) = places.peek() {
            span = span.take((next[0].offset - first.offset).min(span.len() as u64), "its code")?;
        }
        functions.extend(unnamed(covered..span.start));
        covered = span.range().end;
        let (code, header) = match first.kind {
            Kind::Data => continue,
            Kind::KernelWithHeader => kernel_header::read(span)
                .map(|(code, header)| (code, Some(header)))
                .map_err(within)?,
            _ => (span, None),
        };
        // Another label on a kernel is not a helper, and two tables may hold the same symbol.
        let owner = aliases.iter().find(|alias| alias.size > 0).map(|alias| alias.name.bytes);
        let first_alias = functions.len();
        for same in aliases
            .chunk_by(|a, b| a.kind == b.kind && a.name.bytes == b.name.bytes)
            .filter(|same| same[0].kind == first.kind)
        {
            let function = Function::kernel(
                same[0].name.range(),
                code.range(),
                address_of(code),
                header.unwrap_or(same[0].resources),
            );
            functions.push(Function {
                is_helper: first.kind == Kind::Helper,
                descriptor: header.map(|_| span.start).or(same[0].descriptor),
                ..function
            });
            // The name that has a size comes first. The others may be empty kernels just before it.
            if Some(same[0].name.bytes) == owner {
                functions[first_alias..].rotate_right(1);
            }
        }
    }
    functions.extend(unnamed(covered..section.range().end));
    Ok(functions)
}

fn without_padding(gap: Region<'_>) -> Option<Region<'_>> {
    let words = gap.bytes.as_chunks::<4>().0;
    let is_code = |word: &[u8; 4]| !PADDING.contains(&u32::from_le_bytes(*word));
    let first = words.iter().position(is_code)?;
    let last = words.iter().rposition(is_code)?;
    Some(gap.at(gap.start + 4 * first..gap.start + 4 * (last + 1)))
}
