//! What the sections of a host hold, whether it is an ELF or a Windows file.
//!
//! ```text
//! .hip_fatbin                   HIP's bundles, which can move
//! .llvm.offloading              OpenMP's images
//! __CLANG_OFFLOAD_BUNDLE__ID    one entry of a bundle, in an object file
//! any other, such as .kernel    bundles, if they are all that it has
//! .rocm_kpack_ref               where to find the code, which is in other files
//! ```

use super::hip::{BUNDLES, RECORDS};
use super::pe::is_named;
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::container::offload::bundle::{self, Entry};
use crate::container::offload::{compressed, image};
use crate::error::Result;

/// The magic number of a record whose bundle is in a kpack archive.
const KPACK_RECORD: &[u8] = b"HIPK";

#[derive(Clone, Copy, Debug)]
pub(crate) struct HostSection<'a> {
    pub name: Region<'a>,
    pub data: Region<'a>,
}

/// The sections of a host that matter, by what they hold. Each list is in file order.
#[derive(Debug, Default)]
pub(crate) struct HostSections<'a> {
    pub hip: Vec<Region<'a>>,
    pub images: Vec<Region<'a>>,
    pub entries: Vec<Entry>,
    /// Others that start like a bundle.
    pub other: Vec<HostSection<'a>>,
    /// The reference to kpack archives, if the records lead there.
    pub kpack_reference: Option<Region<'a>>,
    pub has_nvidia_code: bool,
}

/// Whether the file is damaged if a section of this name cannot be read.
pub(super) fn is_for_gpu_code(name: &[u8]) -> bool {
    is_named(name, BUNDLES) || is_named(name, image::SECTION) || name.starts_with(bundle::MAGIC)
}

impl<'a> HostSections<'a> {
    pub(super) fn sort(mut sections: Vec<HostSection<'a>>) -> Result<Self> {
        sections.sort_by_key(|section| section.data.start);
        let mut sorted = Self::default();
        let mut used = Vec::new();
        let mut has_kpack_records = false;
        for section in sections {
            let name = section.name.bytes;
            if sorted.add_code(section) {
                used.push(section.data);
            } else if name == b".rocm_kpack_ref" || name == b".kpackrf" {
                sorted.kpack_reference = Some(section.data);
            } else if is_named(name, RECORDS) {
                has_kpack_records = section.data.bytes.starts_with(KPACK_RECORD);
            } else if name.starts_with(b".nv_fatb") || name.starts_with(b"__nv_rel") {
                sorted.has_nvidia_code = true;
            }
        }
        // The reference is added first, and the bundles are used until the records change.
        if !has_kpack_records && !sorted.hip.is_empty() {
            sorted.kpack_reference = None;
        }
        sort_disjoint(&mut used, |&section| section, "sections with GPU code")?;
        Ok(sorted)
    }

    /// Returns whether the section is one that may hold code.
    fn add_code(&mut self, section: HostSection<'a>) -> bool {
        let HostSection { name, data } = section;
        if is_named(name.bytes, BUNDLES) {
            self.hip.push(data);
        } else if is_named(name.bytes, image::SECTION) {
            self.images.push(data);
        } else if let Some(id) = name.between(bundle::MAGIC, b"") {
            self.entries.push(Entry { id: id.range(), data: data.range() });
        } else if data.bytes.starts_with(bundle::MAGIC) || data.bytes.starts_with(compressed::MAGIC)
        {
            self.other.push(section);
        } else {
            return false;
        }
        true
    }
}
