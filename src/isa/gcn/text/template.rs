//! Printing an instruction by copying its mnemonic, and the [pieces](super::pieces) of its fields.
//!
//! The index gives each word a short list of rows to try. Here each such list has a *template* for each of its rows,
//! so that one look-up leads from a word to all that its line needs. Nothing is decoded unless a piece is missing.

use super::pieces::{Field, Piece, Pieces};
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::index::{Entry, Index};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::form::FormId;
use crate::isa::page::{Line, Padded, Page};

const LONGEST_MNEMONIC: usize = 32;
/// A template with fewer fields is filled up with empty ones. That is quicker than a loop whose end the CPU cannot
/// foresee.
const USUAL_FIELDS: usize = 3;
/// With no more than these, its text fits a [`Line`].
const MOST_FIELDS: usize = 6;
/// Real code needs a fraction of these. Random bytes may need more, and then all are made again.
const MOST_PIECES: usize = 1 << 17;
const MOST_TEMPLATES: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// No instruction of its row has come yet.
    Blank,
    Filled,
    /// Only the plain printer can print its row.
    Irregular,
}

#[derive(Clone)]
struct Template {
    /// It is for the words that have `value` under `mask`, unless an earlier one of its list is.
    mask: u64,
    value: u64,
    /// The length of its row, without a literal.
    words: u8,
    status: Status,
    /// The opcode and the form of its row.
    row: Option<(u16, FormId)>,
    mnemonic: Padded<LONGEST_MNEMONIC>,
    /// Until it is filled, these have no pieces.
    usual: [Field; USUAL_FIELDS],
    others: Vec<Field>,
}

impl Template {
    /// It takes any word, and prints none.
    const END_OF_LIST: Self = Self {
        mask: 0,
        value: 0,
        words: 0,
        status: Status::Irregular,
        row: None,
        mnemonic: Padded::EMPTY,
        usual: [Field::MISSING; USUAL_FIELDS],
        others: Vec::new(),
    };

    /// A row is irregular if the first 64 bits are not all that there is to it.
    fn blank(entry: &Entry) -> Self {
        let status = if entry.has_more || entry.has_twin || entry.words > 2 {
            Status::Irregular
        } else {
            Status::Blank
        };
        let row = Some((entry.opcode, entry.form));
        Self {
            mask: entry.mask,
            value: entry.value,
            words: entry.words,
            status,
            row,
            ..Self::END_OF_LIST
        }
    }

    /// Gives it the mnemonic and the fields of an instruction of its row. `None` if it cannot have them.
    #[cold]
    fn fill(&mut self, inst: &Inst, pieces: &mut Pieces) -> Option<()> {
        let [mnemonic, _] = inst.mnemonics()?;
        self.mnemonic = Padded::new(mnemonic)?;
        let fields = pieces.fields_of(inst)?;
        if fields.len() > MOST_FIELDS {
            return None;
        }
        let mut fields = fields.into_iter();
        self.usual = std::array::from_fn(|_| fields.next().unwrap_or(Field::EMPTY));
        self.others = fields.collect();
        Some(())
    }
}

/// The templates of one machine, for the lists that have been met.
pub(crate) struct Templates {
    machine: Machine,
    index: &'static Index,
    /// For each list of the index, where its templates start. One that has not been met has 0, where a list ends.
    starts: Vec<u16>,
    templates: Vec<Template>,
    pieces: Pieces,
}

impl Templates {
    pub fn new(machine: Machine) -> Self {
        let index = Index::of(machine);
        let starts = vec![0; index.lists()];
        Self {
            machine,
            index,
            starts,
            templates: vec![Template::END_OF_LIST],
            pieces: Pieces::new(),
        }
    }

    /// The template for the instruction whose first 64 bits are `first`. No `s_set_vgpr_msb` may be in force.
    #[inline(always)]
    pub fn find(&self, first: u64) -> Option<Found<'_>> {
        let start = *self.starts.get(self.index.list_of(first))?;
        let template = self
            .templates
            .get(start.into()..)?
            .iter()
            .find(|template| first & template.mask == template.value)?;
        // The next line cannot start without this one's length, and the usual length is known much sooner.
        let mut words = self.index.usual_words(first);
        if usize::from(template.words) != words {
            words = unusual_words(template);
        }
        Some(Found { template, pieces: &self.pieces.slots, words })
    }

    /// Adds the text of any instruction of its machine, and keeps the pieces that were missing. `None` if only the
    /// plain printer can print it. Some text may have been added by then.
    pub fn print(&mut self, inst: &Inst, page: &mut Page) -> Option<()> {
        if inst.is_banked() {
            return None;
        }
        let start = self.start_of_list(inst.first_bits());
        let mut list =
            self.templates[start..].iter_mut().take_while(|template| template.row.is_some());
        let template = list.find(|template| template.row == inst.known)?;
        if template.status == Status::Blank {
            let is_filled = template.fill(inst, &mut self.pieces).is_some();
            template.status = if is_filled { Status::Filled } else { Status::Irregular };
        }
        if template.status == Status::Irregular {
            return None;
        }
        page.push_padded(&template.mnemonic);
        for field in template.usual.iter().chain(&template.others) {
            self.pieces.print(field, inst, page)?;
        }
        Some(())
    }

    /// Where the templates of a word's list start. They are added if they are not there yet.
    fn start_of_list(&mut self, first: u64) -> usize {
        if self.pieces.slots.len() > MOST_PIECES || self.templates.len() > MOST_TEMPLATES {
            *self = Self::new(self.machine);
        }
        let list = self.index.list_of(first);
        if self.starts[list] == 0 {
            self.starts[list] = self.templates.len() as u16;
            self.templates.extend(self.index.candidates(first).iter().map(Template::blank));
            self.templates.push(Template::END_OF_LIST);
        }
        self.starts[list].into()
    }
}

/// It is a function of its own so that the compiler keeps the branch that leads to it.
#[cold]
#[inline(never)]
fn unusual_words(template: &Template) -> usize {
    template.words.into()
}

/// The template of one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Found<'t> {
    template: &'t Template,
    pieces: &'t [Piece],
    /// The instruction's length, if it can be printed.
    pub words: usize,
}

impl Found<'_> {
    /// Adds the instruction's text. `None` if a piece is missing, as that of a literal always is.
    #[inline(always)]
    pub fn print(self, first: u64, line: &mut Line<'_>) -> Option<()> {
        line.push_padded(&self.template.mnemonic);
        for field in &self.template.usual {
            line.push_padded(field.known_text(first, self.pieces)?);
        }
        for field in &self.template.others {
            line.push_padded(field.known_text(first, self.pieces)?);
        }
        Some(())
    }
}
