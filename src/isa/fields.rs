//! An instruction as a pattern sees it: a word of text for each operand and each modifier.

use super::gcn::{Constant, tokens};
use super::instruction::{Decoded, Instruction};
use super::operand::Operand;
use super::terascale;

/// The texts are in lower case, with no spaces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fields {
    pub operands: Vec<Field>,
    pub modifiers: Vec<String>,
    /// The keys of the modifiers that are left out because they are 0.
    pub zeros: Vec<&'static str>,
    /// How many operands the first half of a VOPD pair has.
    pub join: Option<usize>,
    /// Whether its one operand is written as several words, as a wait's is.
    pub is_phrase: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub text: String,
    /// An image's address has several. TeraScale's have none.
    pub uses: Vec<Operand>,
    pub constant: Option<Constant>,
}

impl Instruction {
    pub(crate) fn fields(&self) -> Fields {
        let count = match &self.word {
            Decoded::Gcn(word) => return word.fields(),
            Decoded::TeraScale(terascale::Inst::Alu(alu)) => alu.opcode().operands(),
            Decoded::TeraScale(_) => 0,
        };
        let mut words =
            tokens::split(&self.to_string()).into_iter().skip(1).map(|token| token.text);
        let operands = words
            .by_ref()
            .take(count)
            .map(|text| Field { text, uses: Vec::new(), constant: None })
            .collect();
        Fields { operands, modifiers: words.collect(), ..Fields::default() }
    }
}
