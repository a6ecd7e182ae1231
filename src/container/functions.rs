//! Dividing a code section among the symbols that point into it.

use super::kernel_header;
use super::layout::{Function, Resources};
use super::region::Region;
use crate::error::{Error, Result};
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    KernelWithHeader,
    Kernel,
    Helper,
}

/// Where a function starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Start<'a> {
    pub name: Region<'a>,
    pub kind: Kind,
    /// Counted from the start of the section.
    pub offset: u64,
    /// 0 if the symbol does not say.
    pub size: u64,
    pub resources: Resources,
}

/// The functions of `section`, which is loaded at `address`. Each ends where its symbol says, and at
/// the latest where the next one starts.
pub(super) fn divide(
    section: Region<'_>,
    address: u64,
    mut starts: Vec<Start<'_>>,
) -> Result<Vec<Function>> {
    starts.sort_by_key(|start| (start.offset, start.kind));
    let mut functions = Vec::with_capacity(starts.len());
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
        let (code, header) = match first.kind {
            Kind::KernelWithHeader => kernel_header::read(span)
                .map(|(code, header)| (code, Some(header)))
                .map_err(within)?,
            _ => (span, None),
        };
        // Another label on a kernel is not a helper.
        let is_helper = first.kind == Kind::Helper;
        functions.extend(
            aliases.iter().filter(|alias| is_helper || alias.kind != Kind::Helper).map(|alias| {
                Function {
                    name: alias.name.range(),
                    code: code.range(),
                    address: address.wrapping_add((code.start - section.start) as u64),
                    is_helper,
                    resources: header.unwrap_or(alias.resources),
                }
            }),
        );
    }
    Ok(functions)
}
