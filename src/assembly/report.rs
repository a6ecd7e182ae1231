//! What replacing some kernels has done.

use crate::container::Resources;
use crate::rewrite::DroppedSection;
use crate::target::Target;
use crate::text::Text;

/// What a [`Workbench`](crate::Workbench) has replaced.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Replaced {
    /// Each function that was chosen, in file order, even if it stays as it was.
    pub kernels: Vec<ReplacedKernel>,
    /// A sentence for each place where the code that is written differs from the text: a wait that it needed,
    /// or a clause that was shortened.
    pub mended: Vec<String>,
    /// A sentence for each thing that was left out, or could not be checked.
    pub warnings: Vec<String>,
    /// The sections that described the old code, and were removed.
    pub dropped_sections: Vec<DroppedSection>,
}

/// One kernel or helper, before and after.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplacedKernel {
    /// The index of its object, in file order.
    pub object: usize,
    /// That object's target.
    pub target: Target,
    pub(super) name: Box<[u8]>,
    /// Whether its code, its descriptor or its metadata is other than it was.
    pub is_changed: bool,
    /// The bytes of its old code.
    pub old_size: usize,
    /// The bytes of its new code.
    pub new_size: usize,
    /// What it asked of the GPU.
    pub old_resources: Resources,
    /// What it asks now.
    pub new_resources: Resources,
}

impl ReplacedKernel {
    /// Its name as the file has it.
    pub fn name(&self) -> Text<'_> {
        Text::new(&self.name)
    }
}
