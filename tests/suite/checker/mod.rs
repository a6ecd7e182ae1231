//! Checks a code object that has had markers inserted, from llvm-objdump's listings of it and of the
//! original. It shares no code with the library.
//!
//! | Module | Its job |
//! |---|---|
//! | `listing` | Parses what llvm-objdump prints |
//! | `addresses` | Runs the scalar code that adds to the program counter |
//! | `pairing` | Finds each old instruction in the new code, and so what an old address must become |
//! | `flow` | Branches, computed addresses, aligned loops and the padding at the end |
//! | `tables` | Symbols, descriptors, dynamic relocations and data |
//! | `hints` | `s_clause` and `s_delay_alu` |

mod addresses;
mod flow;
mod hints;
mod listing;
mod pairing;
mod tables;

pub use listing::{Line, Listing};
use pairing::Pairing;

/// What was inserted: `copies` of `marker`, before each `s_getpc_b64` and after some other instructions.
#[derive(Clone, Copy, Debug)]
pub struct Marking {
    pub marker: &'static str,
    pub copies: usize,
    /// How the mnemonics of those others start.
    pub after: &'static [&'static str],
}

/// The first thing found wrong. An address is one in the old object, unless it says otherwise.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Instruction { address: u64 },
    Marker { address: u64 },
    WaitStates { address: u64 },
    Branch { address: u64 },
    Offset3f { address: u64 },
    ComputedAddress { address: u64 },
    LoopAlignment { address: u64 },
    EndPadding,
    Symbol { name: String },
    SymbolSize { name: String },
    Entry { kernel: String },
    SecondEntry { kernel: String },
    Relocation { address: u64 },
    Data { address: u64 },
    Clause { new_address: u64 },
    Delay { new_address: u64 },
}

/// How much has been checked, so that a test can tell that it met what it is about.
#[derive(Debug, Default)]
pub struct Tally {
    pub objects: usize,
    pub sites: usize,
    pub branches: usize,
    pub relaxed_branches: usize,
    pub padded_branches: usize,
    pub code_addresses: usize,
    pub data_addresses: usize,
    pub aligned_loops: usize,
    pub symbols: usize,
    pub entries: usize,
    pub second_entries: usize,
    pub relocations: usize,
    pub clauses: usize,
    pub split_clauses: usize,
    pub waits: usize,
    pub recounted_waits: usize,
    pub dropped_waits: usize,
}

pub fn check(
    old: &Listing,
    new: &Listing,
    marking: Marking,
    tally: &mut Tally,
) -> Result<(), Fault> {
    let pairing = Pairing::of(old, new, marking, tally)?;
    flow::check_branches(&pairing, tally)?;
    flow::check_computed_addresses(&pairing, tally)?;
    flow::check_end_padding(&pairing)?;
    tables::check_symbols(&pairing, tally)?;
    tables::check_entries(&pairing, tally)?;
    tables::check_relocations(&pairing, tally)?;
    tables::check_data(&pairing)?;
    hints::check_clauses(&pairing, tally)?;
    hints::check_delays(&pairing, tally)?;
    tally.objects += 1;
    Ok(())
}
