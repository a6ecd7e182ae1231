//! Every limit on input, in one place.

use crate::error::{Error, ErrorKind, Remedy, Result};

/// This many inflated bytes do not count towards the ratio, because padding can make a small bundle
/// inflate to any multiple of its size.
const FREELY_INFLATED: u64 = 256 << 20;

/// How many places that start like a code object or a bundle, and are none, a scan may rule out.
pub(crate) const FALSE_CANDIDATES: usize = 1024;

/// How often constant propagation may go over a function before it calls that opaque.
pub(crate) const STEPS_PER_INSTRUCTION: usize = 64;
/// How long the search for the paths of single lanes may take, and how much it may remember, before
/// liveness does without them.
pub(crate) const LANE_STEPS_PER_INSTRUCTION: usize = 256;
pub(crate) const LANE_STATES_PER_INSTRUCTION: usize = 8;

/// How much work following the hazards of a function may take. A step is one thing that is under way,
/// at one instruction.
pub(crate) const HAZARD_STEPS_PER_INSTRUCTION: usize = 4096;
/// How many things that are under way may be remembered for the blocks of a function: so many for each of
/// its instructions, and so many more.
pub(crate) const HAZARD_ENTRIES_PER_INSTRUCTION: usize = 32;
pub(crate) const SPARE_HAZARD_ENTRIES: usize = 1 << 18;
/// How often a function may be checked again, each time with more that its callers and callees leave
/// under way.
pub(crate) const HAZARD_ROUNDS: usize = 32;
/// How often remedies may be added to a function, each time for what the last ones have left.
pub(crate) const MENDING_ROUNDS: usize = 12;
/// The largest address, and the largest alignment, in a code object that is laid out again. With these,
/// no sum of addresses overflows.
pub(crate) const LARGEST_ADDRESS: u64 = 1 << 40;
pub(crate) const LARGEST_ALIGNMENT: u64 = 1 << 21;
/// How many more bytes of padding than its old length such an object may get.
pub(crate) const MOST_NEW_PADDING: u64 = 8 << 20;
/// How often the layout of a function may be tried, each time with longer forms of some branches.
pub(crate) const LAYOUT_ROUNDS: usize = 64;
/// How many bytes `.fill` and `.p2align` may add to a function of assembly, beyond its old length.
pub(crate) const MOST_ASSEMBLED_PADDING: usize = 1 << 20;
/// How deeply the brackets of one of its operands may nest, and how many labels and symbols it may have.
pub(crate) const EXPRESSION_DEPTH: usize = 16;
pub(crate) const EXPRESSION_SYMBOLS: usize = 8;
/// How many instructions one side of a rewrite may run on one set of values, when it is verified.
#[cfg(feature = "emulator")]
pub(crate) const TRIAL_STEPS: usize = 4096;

/// How much a file may claim before it is refused. The defaults are well above what real files need.
///
/// ```
/// let mut options = amdpatch::ReadOptions::default();
/// options.limits.name_bytes *= 2;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Entries in any one table: sections, symbols, kernels.
    pub table_entries: u64,
    /// Bytes in one name.
    pub name_bytes: u64,
    /// Bytes that one compressed bundle inflates to. Each thread holds one at a time.
    pub inflated_bytes: u64,
    /// Bytes that all the bundles of a file, or all the members of a wheel, inflate to.
    pub total_inflated_bytes: u64,
    /// How many times their own size a file's bundles may inflate to, beyond the first 256 MiB.
    pub inflation_ratio: u64,
    /// How many times the size of their tables a file's names may add up to. Names can share bytes.
    pub name_ratio: u64,
    /// Instructions that the emulator runs in one launch. One of a wave counts once for all its lanes.
    pub instructions: u64,
    /// Instructions that it runs in one work-group. This is what ends an endless loop.
    pub group_instructions: u64,
    /// Bytes of a launch's buffers, its code object and one work-group's scratch memory.
    pub memory_bytes: u64,
    /// Bytes that one member of a wheel inflates to.
    pub member_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            table_entries: 1 << 22,
            name_bytes: 1 << 16,
            inflated_bytes: 1 << 30,
            total_inflated_bytes: 1 << 35,
            inflation_ratio: 1 << 10,
            name_ratio: 16,
            instructions: 1 << 32,
            group_instructions: 1 << 26,
            memory_bytes: 1 << 32,
            member_bytes: 1 << 33,
        }
    }
}

impl Limits {
    /// `what` names the entries, as in "symbols".
    pub(crate) fn check_table(&self, what: &str, count: u64, offset: usize) -> Result<()> {
        let limit = Limit { name: "table_entries", most: self.table_entries };
        limit.check(count, what, offset)
    }

    pub(crate) fn check_inflated(&self, size: u64, offset: usize) -> Result<()> {
        let limit = Limit { name: "inflated_bytes", most: self.inflated_bytes };
        limit.check(size, "inflated bytes in a bundle", offset)
    }

    #[cfg(feature = "install")]
    pub(crate) fn check_member(&self, size: u64, offset: usize) -> Result<()> {
        let limit = Limit { name: "member_bytes", most: self.member_bytes };
        limit.check(size, "inflated bytes in a member", offset)
    }

    /// All the bundles of a file take `compressed` bytes, and inflate to `size`.
    pub(crate) fn check_total_inflated(&self, size: u64, compressed: usize) -> Result<()> {
        const WHOLE_FILE: usize = 0;
        let size_limit = Limit { name: "total_inflated_bytes", most: self.total_inflated_bytes };
        size_limit.check(size, "inflated bytes in all", WHOLE_FILE)?;

        let ratio = size.saturating_sub(FREELY_INFLATED).div_ceil(compressed.max(1) as u64);
        let ratio_limit = Limit { name: "inflation_ratio", most: self.inflation_ratio };
        ratio_limit.check(ratio, "inflated bytes for each compressed one", WHOLE_FILE)
    }

    /// `total` is the length of the names so far, and `stored` the size of the tables that hold them.
    #[inline]
    pub(crate) fn check_names(&self, total: usize, stored: usize, offset: usize) -> Result<()> {
        if total <= stored {
            return Ok(());
        }
        let ratio = total.div_ceil(stored.max(1)) as u64;
        let limit = Limit { name: "name_ratio", most: self.name_ratio };
        limit.check(ratio, "bytes of names for each byte of their tables", offset)
    }

    pub(crate) fn check_name(&self, length: usize, offset: usize) -> Result<()> {
        let limit = Limit { name: "name_bytes", most: self.name_bytes };
        limit.check(length as u64, "bytes in a name", offset)
    }
}

#[cfg(feature = "emulator")]
impl Limits {
    /// Fails if a launch may not have this many bytes of memory. A launch checks that itself, so this is
    /// for asking before a buffer is allocated.
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        let limit = Limit { name: "memory_bytes", most: self.memory_bytes };
        limit.check_launch(bytes, "bytes of memory")
    }

    /// Each wave runs at least one instruction.
    pub(crate) fn check_waves(&self, waves: u64) -> Result<()> {
        let limit = Limit { name: "instructions", most: self.instructions };
        limit.check_launch(waves, "waves")
    }
}

/// One field of `Limits`, with the name by which a user raises it.
struct Limit {
    name: &'static str,
    most: u64,
}

impl Limit {
    #[cfg(feature = "emulator")]
    fn check_launch(self, count: u64, what: &str) -> Result<()> {
        let Self { name, most } = self;
        if count <= most {
            return Ok(());
        }
        let message =
            format!("a launch with {count} {what} is past the limit of {most}; raise `{name}`");
        Err(Error::new(ErrorKind::LimitExceeded, message).with_remedy(Remedy::RaiseLimit(name)))
    }

    fn check(self, count: u64, what: &str, offset: usize) -> Result<()> {
        let Self { name, most } = self;
        if count <= most {
            return Ok(());
        }
        let message = format!(
            "{count} {what} is past the limit of {most}; if the file is sound, raise `{name}`"
        );
        let error = Error::new(ErrorKind::LimitExceeded, message);
        Err(error.at(offset).with_remedy(Remedy::RaiseLimit(name)))
    }
}
