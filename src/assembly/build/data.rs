//! Finding, in our object, the data that the code of another build refers to.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use memchr::memmem;

use crate::assembly::names::Names;
use crate::container::{Datum, LoadedSection, MappedSymbol, SectionPlace};
use crate::position::Address;
use crate::text::Text;

/// No access to data counts on more alignment than a cache line has.
const MOST_ALIGNMENT: u64 = 64;

/// What their code refers to, and our object lacks or has otherwise.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unmatched {
    #[error("the address of `{0}`")]
    TableEntry(String),
    #[error("the address {0:#x}")]
    Address(Address),
    #[error("the data at offset {offset:#x} of `{section}`")]
    Data { section: String, offset: u64 },
    #[error("the variable `{0}`")]
    Variable(String),
}

pub(super) struct SharedData<'a> {
    theirs: &'a Names<'a>,
    ours: &'a Names<'a>,
    /// The offsets of the end of each descriptor of theirs, by its section and its start.
    descriptors: BTreeMap<(usize, u64), u64>,
    /// Our symbols, by their names. It is `None` for a name that several have.
    namesakes: HashMap<&'a [u8], Option<MappedSymbol<'a>>>,
    /// Where we have each run of their constants that was looked for, by its start.
    runs: HashMap<SectionPlace, Option<Address>>,
}

impl<'a> SharedData<'a> {
    pub fn of(theirs: &'a Names<'a>, ours: &'a Names<'a>) -> Self {
        let mut descriptors = BTreeMap::new();
        for place in theirs.map.symbols.iter().filter_map(|symbol| symbol.place) {
            let datum = theirs.map.section(place.section).datum_at(place.offset);
            if datum.is_descriptor() {
                descriptors.insert((place.section, datum.contents.start), datum.contents.end);
            }
        }
        let mut namesakes = HashMap::new();
        for &symbol in ours.map.symbols.iter().filter(|symbol| symbol.place.is_some()) {
            namesakes.entry(symbol.name).and_modify(|own| *own = None).or_insert(Some(symbol));
        }
        Self { theirs, ours, descriptors, namesakes, runs: HashMap::new() }
    }

    /// Our address for one that is in no function of theirs.
    pub fn counterpart(&mut self, address: Address) -> Result<Address, Unmatched> {
        if let Some(name) = self.theirs.of_table_entry(address) {
            return self.ours.table_entry(name).ok_or_else(|| Unmatched::TableEntry(name.into()));
        }
        if !self.theirs.is_linked || !self.ours.is_linked {
            return Err(Unmatched::Address(address));
        }
        let place = self.theirs.map.place_at(address.get()).ok_or(Unmatched::Address(address))?;
        let section = self.theirs.map.section(place.section);
        let datum = section.datum_at(place.offset);
        if is_constant(section)
            && !datum.is_descriptor()
            && let Some(found) = self.among_constants(place)
        {
            return Ok(found);
        }
        let Some(name) = datum.name else {
            let section = Text::new(section.name).to_string();
            return Err(Unmatched::Data { section, offset: place.offset });
        };
        match self.same_variable(section, datum) {
            Some(start) => Ok(start.plus((place.offset - datum.contents.start) as usize)),
            None => Err(Unmatched::Variable(Text::new(name).to_string())),
        }
    }

    /// Looks for all the constants between the two descriptors around `place`. That needs no symbol, and
    /// holds for code that reaches from one table into the next.
    fn among_constants(&mut self, place: SectionPlace) -> Option<Address> {
        let SectionPlace { section: index, offset } = place;
        let section = self.theirs.map.section(index);
        let before = self.descriptors.range((index, 0)..(index, offset)).next_back();
        let after = self.descriptors.range((index, offset)..(index + 1, 0)).next();
        let start = before.map_or(0, |(_, &end)| end);
        let end = after.map_or(section.size, |(&(_, start), _)| start);
        let run = SectionPlace { section: index, offset: start };
        let ours = self.ours;
        let found = *self.runs.entry(run).or_insert_with(|| find(section, start..end, ours));
        Some(found?.plus(offset.checked_sub(start)? as usize))
    }

    /// The one variable of ours with the same name and size. A constant must have the same bytes too.
    fn same_variable(&self, section: &LoadedSection<'_>, datum: &Datum<'_>) -> Option<Address> {
        let own = (*self.namesakes.get(datum.name?)?)?;
        let place = own.place?;
        let own_section = self.ours.map.section(place.section);
        let own_contents = place.offset..place.offset.saturating_add(own.size);
        let may_differ = section.is_writable || datum.is_descriptor();
        let is_same = own.size == datum.contents.end - datum.contents.start
            && own_section.is_writable == section.is_writable
            && (may_differ
                || own_section.bytes_in(&own_contents) == section.bytes_in(&datum.contents));
        is_same.then(|| Address(self.ours.map.address_of(place)))
    }
}

fn is_constant(section: &LoadedSection<'_>) -> bool {
    !section.is_writable && !section.is_code
}

/// Where our constants have these bytes of `section`, as well aligned.
fn find(section: &LoadedSection<'_>, run: Range<u64>, ours: &Names<'_>) -> Option<Address> {
    let bytes = section.bytes_in(&run);
    if bytes.is_empty() {
        return None;
    }
    let alignment = section.alignment.clamp(1, MOST_ALIGNMENT);
    let misalignment = section.address.wrapping_add(run.start) % alignment;
    for (_, candidate) in ours.map.sections().filter(|(_, own)| is_constant(own)) {
        for offset in memmem::find_iter(candidate.bytes, bytes) {
            let start = Address(candidate.address).plus(offset);
            if start.get() % alignment == misalignment {
                return Some(start);
            }
        }
    }
    None
}
