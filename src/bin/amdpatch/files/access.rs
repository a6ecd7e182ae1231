//! Who may use a file while it is being written.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only its owner, because it will be given the mode of another file, which may be a strict one.
    Private,
    /// Whoever may use any new file.
    Usual,
}
