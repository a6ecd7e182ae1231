//! The public view of a file: objects, their kernels, and the kernels' instructions.

mod bundle;
mod counts;
mod functions;
mod kernel;
mod object;
pub(crate) mod occupancy;
pub(crate) mod relocation;
mod rewritten;
mod visit;

use std::sync::Arc;

pub use bundle::Bundle;
pub use counts::{Category, InstructionCounter, InstructionCounts};
pub use kernel::Kernel;
pub use object::Object;
pub use occupancy::{KernelOccupancy, LaunchShape, OccupancyLimit};
pub use rewritten::Rewritten;
pub(crate) use visit::Visit;

use crate::container::{Format, Search, Tree};
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Target;

/// How to read a file.
///
/// ```
/// let mut options = amdpatch::ReadOptions::default();
/// options.assume = Some("juniper".parse()?);
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The target of each object that does not record its own.
    pub assume: Option<Target>,
    /// How much the file may claim.
    pub limits: Limits,
    /// Whether to check a compressed bundle's hash on every visit, which takes several times as
    /// long as inflating it. A bundle that is rewritten is always checked.
    pub checks_hashes: bool,
    /// Whether to look also for code objects and bundles that no table lists, as in a byte array.
    /// What is found can be changed only at the same size.
    pub scans: bool,
    /// Whether the file is bare instructions for the GPU of `assume`, whatever it starts with.
    pub is_raw: bool,
}

impl ReadOptions {
    fn search(&self) -> Search {
        if self.is_raw {
            Search::Raw
        } else if self.scans {
            Search::Everywhere
        } else {
            Search::Tables
        }
    }
}

/// Is told the steps done and the steps in all.
type Observer = dyn Fn(usize, usize) + Send + Sync;

/// A file that holds AMD GPU code. It borrows the input, and has read only its tables.
///
/// ```
/// # let bytes = std::fs::read("fixtures/catalyst/sha256-cypress.bin")?;
/// let program = amdpatch::Program::parse(&bytes)?;
/// for object in program.objects() {
///     for kernel in object?.kernels()? {
///         println!("{}: {} instructions", kernel.name(), kernel.instructions()?.count());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Program<'a> {
    pub(crate) bytes: &'a [u8],
    tree: Arc<Tree>,
    pub(crate) options: ReadOptions,
    observer: Option<Arc<Observer>>,
}

impl<'a> Program<'a> {
    /// Reads a file of any known format.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::parse_with(bytes, &ReadOptions::default())
    }

    /// Reads a file with other than the default options.
    pub fn parse_with(bytes: &'a [u8], options: &ReadOptions) -> Result<Self> {
        let tree = Arc::new(Tree::read(bytes, options.search(), &options.limits)?);
        Ok(Self { bytes, tree, options: *options, observer: None })
    }

    /// Has `observer` called with the steps done and the steps in all, as work reaches each bundle
    /// or loose object. Calls come from any thread, and a job may go through the file more than once.
    ///
    /// ```
    /// # let bytes = std::fs::read("fixtures/catalyst/sha256-cypress.bin")?;
    /// let program = amdpatch::Program::parse(&bytes)?
    ///     .with_progress(|done, all| eprintln!("{done} of {all}"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_progress(self, observer: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// The kind of file.
    pub fn format(&self) -> Format {
        self.tree.format
    }

    /// The offload bundles, in file order.
    pub fn bundles(&self) -> impl Iterator<Item = Bundle<'_>> {
        self.tree.parts.iter().filter(|part| part.is_bundle()).map(Bundle::new)
    }

    /// Whether it is a Windows file with a signature, which no longer holds after any change.
    pub fn is_signed(&self) -> bool {
        self.tree.is_signed(self.bytes)
    }
}

#[cfg(feature = "install")]
impl<'a> Program<'a> {
    /// The ids of entries that are known without opening anything, which are those of a kpack archive.
    pub(crate) fn listed_ids(&self) -> impl Iterator<Item = &'a [u8]> {
        self.tree.parts.iter().flat_map(|part| part.listed_ids()).map(|id| &self.bytes[id])
    }

    /// The names of the members, or the keys of a kpack archive, that hold its parts.
    pub(crate) fn member_names(&self) -> impl Iterator<Item = &'a [u8]> {
        let names = self.tree.parts.iter().filter_map(|part| part.member_name.clone());
        names.map(|name| &self.bytes[name])
    }
}

impl std::fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("format", &self.format()).finish_non_exhaustive()
    }
}
