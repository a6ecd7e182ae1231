//! The values that a pattern's terms are matched against, and that captures hold.

use crate::isa::gcn::{Argument, Modifier};
use crate::isa::terascale::AluArgument;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    /// An operand or a modifier of a GCN instruction, or a number from inside one.
    Gcn(Argument),
    /// An operand or a modifier of a TeraScale ALU instruction.
    Alu(AluArgument),
    /// What a modifier has after its colon, where that is no number.
    Setting(Modifier),
    /// Text that stands for no value: a piece of a word, such as the `3` of `v3`, or a word of a
    /// TeraScale control or fetch instruction. It is in lower case.
    Text(String),
}

impl Item {
    /// Its text as a token would have it: in lower case, with no spaces.
    pub fn spelling(&self) -> String {
        match self {
            Self::Gcn(argument) => argument.spelling(),
            Self::Alu(argument) => argument.to_string().to_ascii_lowercase(),
            Self::Setting(modifier) => {
                let whole = Argument::Modifier(*modifier).spelling();
                let (_, setting) = whole.split_once(':').unwrap_or_default();
                setting.to_owned()
            }
            Self::Text(text) => text.clone(),
        }
    }

    /// Whether one capture can stand for both. Items of different kinds have only their text in
    /// common, as the `3` of `v3` and that of `offset:3` do.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Gcn(_), Self::Gcn(_)) | (Self::Alu(_), Self::Alu(_)) => self == other,
            _ => self == other || self.spelling() == other.spelling(),
        }
    }
}

impl From<Modifier> for Item {
    fn from(modifier: Modifier) -> Self {
        Self::Gcn(Argument::Modifier(modifier))
    }
}
