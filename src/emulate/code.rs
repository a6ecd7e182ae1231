//! The instructions of a loaded code object. Each is planned when a wave first reaches it, and then shared
//! by all the threads.

use std::sync::OnceLock;

use super::image::{Image, LoadedSegment};
use super::ops::Processor;
use super::registers::Allowance;
use super::step::Step;
use crate::isa::gcn::Inst;
use crate::position::Address;

/// A library's object has megabytes of code, of which a kernel runs little. So steps are kept in pages.
const PAGE_WORDS: usize = 256;

type Page = Box<[OnceLock<Step>]>;

struct CodeSegment<'i> {
    loaded: &'i LoadedSegment<'i>,
    pages: Vec<OnceLock<Page>>,
}

pub(crate) struct Code<'i> {
    /// In the order of their addresses.
    segments: Vec<CodeSegment<'i>>,
    processor: Processor,
    allowance: Allowance,
}

impl<'i> Code<'i> {
    pub fn new(image: &'i Image<'i>, processor: Processor, allowance: Allowance) -> Self {
        let mut segments = Vec::new();
        for loaded in image.segments.iter().filter(|loaded| loaded.segment.is_executable) {
            let mut pages = Vec::new();
            pages.resize_with(loaded.bytes.len().div_ceil(4 * PAGE_WORDS), OnceLock::new);
            segments.push(CodeSegment { loaded, pages });
        }
        Self { segments, processor, allowance }
    }

    /// `None` if there is no code at that address.
    #[inline]
    pub fn at(&self, address: u64) -> Option<&Step> {
        let CodeSegment { loaded, pages } = match &self.segments[..] {
            [only] => only,
            all => {
                all[..all.partition_point(|code| code.loaded.segment.address <= address)].last()?
            }
        };
        let offset = address.wrapping_sub(loaded.segment.address);
        if offset >= loaded.bytes.len() as u64 {
            return None;
        }
        let word = offset as usize / 4;
        let page = pages[word / PAGE_WORDS]
            .get_or_init(|| (0..PAGE_WORDS).map(|_| OnceLock::new()).collect());
        Some(page[word % PAGE_WORDS].get_or_init(|| self.plan(loaded, 4 * word)))
    }

    fn plan(&self, loaded: &LoadedSegment<'_>, offset: usize) -> Step {
        let inst = Inst::decode(self.processor.machine, &loaded.bytes[offset..]);
        let address = Address::new(loaded.segment.listed_address.wrapping_add(offset as u64));
        Step::new(inst, address, self.processor, self.allowance)
    }
}
