//! The account of a patch.

use std::ffi::c_char;

use amdpatch::Instruction;

use crate::owned::{self, Storage};

/// One place where a rule matched.
#[repr(C)]
#[derive(Debug)]
pub struct Site {
    /// The rule's name, or its text if it has none.
    pub rule: *const c_char,
    /// The GPU that the code is for, such as "cypress" or "gfx1030".
    pub target: *const c_char,
    pub kernel: *const c_char,
    /// The index of the kernel's code object, in file order.
    pub object: usize,
    /// The address of the first matched instruction, as `amdpatch disasm` lists the input.
    pub address: u64,
    /// The matched instructions, with a newline between each two.
    pub before: *const c_char,
    /// The instructions that replace them. It is empty at a refused site.
    pub after: *const c_char,
    /// How the rewrite changes the class of instruction or the registers that are written, or NULL.
    pub warning: *const c_char,
    /// Why the site is not rewritten, or NULL if it is.
    pub refusal: *const c_char,
}

/// Every place where a rule matched, and what became of it.
#[repr(C)]
#[derive(Debug)]
pub struct Report {
    /// How many sites are rewritten.
    pub rewritten: usize,
    /// How many are refused, which is 0 without AMDPATCH_ALLOW_PARTIAL.
    pub refused: usize,
    /// How many hazards and missing waits the replacements would have had, and were mended.
    pub mended: usize,
    /// How many selected code objects were not searched, because this release cannot decode their GPU.
    pub skipped_objects: usize,
    /// The sites, in file order.
    pub sites: *const Site,
    pub site_count: usize,
}

/// Frees a report and its sites.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_report_free(report: *mut Report) {
    // SAFETY: it is null, or ours.
    unsafe { owned::free(report) }
}

impl Report {
    pub(crate) fn hand_over(report: &amdpatch::Report) -> *mut Self {
        let mut storage = Storage::default();
        let sites: Vec<Site> = report.sites().map(|site| Site::new(site, &mut storage)).collect();
        let view = Self {
            rewritten: report.rewritten(),
            refused: report.refused(),
            mended: report.mended().count(),
            skipped_objects: report.skipped_objects(),
            site_count: sites.len(),
            sites: storage.array(sites),
        };
        storage.hand_over(view)
    }
}

impl Site {
    fn new(site: amdpatch::Site<'_>, storage: &mut Storage) -> Self {
        Self {
            rule: storage.string(site.rule()),
            target: storage.string(site.target()),
            kernel: storage.string(site.kernel()),
            object: site.object(),
            address: site.address().get(),
            before: storage.string(listing(site.before())),
            after: storage.string(listing(site.after())),
            warning: storage.optional_string(site.warning()),
            refusal: storage.optional_string(site.refusal()),
        }
    }
}

fn listing(instructions: &[Instruction]) -> String {
    let lines: Vec<String> = instructions.iter().map(Instruction::to_string).collect();
    lines.join("\n")
}
