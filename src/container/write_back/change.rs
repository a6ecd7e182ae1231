//! What is to become of one object.

use crate::container::bytes::edit::Edits;

#[derive(Clone, Debug, Default)]
pub(crate) struct Change {
    /// In the coordinates of the object's buffer.
    pub edits: Edits,
    /// Whether its entry is taken out of its bundle.
    pub is_dropped: bool,
    /// Whether the changed object goes into a new entry of its bundle, after the old one, which stays.
    pub is_added: bool,
    /// Its new id in its bundle.
    pub id: Option<Vec<u8>>,
}

impl Change {
    pub fn is_none(&self) -> bool {
        self.edits.is_empty() && !self.is_dropped
    }
}

impl From<Edits> for Change {
    fn from(edits: Edits) -> Self {
        Self { edits, ..Self::default() }
    }
}
