//! How a host takes bundles whose sizes have changed.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Nothing moves. Freed space is zeroed, and a bundle that outgrows its place is refused.
    InPlace,
    /// The same, but freed space is cut out of the file, where the format allows.
    Shrink,
    /// In place if every bundle of the host fits. Otherwise they move to where there is room.
    Grow,
}
