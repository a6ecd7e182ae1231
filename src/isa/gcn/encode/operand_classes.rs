//! Registers that a field can name but its instruction cannot use. LLVM's disassembler prints them, so
//! the tables take them, and its assembler refuses them.

use crate::isa::RegisterFile;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::register::Place;
use crate::isa::gcn::tables::form::{Access, Class, Part, Slot, takes};

/// Why an operand is out of place, if one is.
pub(crate) fn misplaced(word: &Inst) -> Option<&'static str> {
    let name = word.mnemonic()?;
    let slots = word.form()?.parts().flat_map(Part::slots);
    let mut sources = 0;
    for (index, slot) in slots.enumerate() {
        // The tables do not mark what `v_movreld` and its like write.
        let is_source = slot.access == Access::Read && !(index == 0 && name.contains("_movrel"));
        if let Some(Held::Registers(place)) = word.held(slot) {
            let objection = match place {
                Place::Named(named, ..) if named.kind == takes::LDS_DIRECT => {
                    objection_to_lds_direct(name, is_source && sources == 0)
                }
                _ => objection_to(word, slot, place, is_source),
            };
            if objection.is_some() {
                return objection;
            }
        }
        sources += usize::from(is_source);
    }
    None
}

fn objection_to_lds_direct(name: &str, is_first_source: bool) -> Option<&'static str> {
    let is_reversed = name.contains("rev_") && !name.starts_with("v_bfrev");
    let needs_register = ["v_movrels", "v_swap", "v_permlane", "v_accvgpr", "v_mfma", "v_interp"];
    if is_reversed
        || name.ends_with("_sdwa")
        || needs_register.iter().any(|start| name.starts_with(start))
    {
        Some("this instruction cannot read lds_direct")
    } else if !is_first_source {
        Some("only the first source can be lds_direct")
    } else {
        None
    }
}

fn objection_to(word: &Inst, slot: &Slot, place: Place, is_source: bool) -> Option<&'static str> {
    let name = word.mnemonic()?;
    let register = place.register();
    let is_vector = matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator);
    let is_read_only = matches!(place, Place::Named(named, ..) if named.kind == takes::SPECIAL);
    let is_memory = !matches!(
        word.class()?,
        Class::Scalar | Class::Vector | Class::Transcendental | Class::Matrix
    );
    let takes_no_constant = slot.takes & takes::INLINE == 0;
    let takes_no_scalar = slot.takes & takes::VECTOR != 0 && slot.takes & takes::SGPR == 0;
    // Where a constant may stand, `null` is one.
    let is_zero = register.file == RegisterFile::Null && !takes_no_constant;
    let width = slot.width_in(&word.words, word.machine);
    let is_descriptor = is_source
        && width >= 4
        && (is_memory || name.starts_with("tensor_"))
        && !is_data(word, slot);
    let names_barrier = name.starts_with("s_barrier_")
        || name == "s_get_barrier_state"
        || name == "s_wakeup_barrier";

    if is_read_only && !is_source {
        Some("this register cannot be written")
    } else if takes_no_scalar && !is_vector && !is_zero {
        Some("this operand must be a vector register")
    } else if is_read_only && takes_no_constant && word.class() == Some(Class::Scalar) {
        Some("this operand must be a register that can be written too")
    } else if register.file == RegisterFile::Null && is_descriptor {
        Some("a descriptor cannot be `null`")
    } else if name.starts_with("scratch_")
        && register.file == RegisterFile::Exec
        && register.first == 1
    {
        Some("a scratch address cannot be exec_hi")
    } else if names_barrier && is_source && register.file != RegisterFile::M0 {
        Some("a barrier is named by m0 or by a constant")
    } else {
        None
    }
}

/// What a scalar store or atomic writes to memory comes first.
fn is_data(word: &Inst, slot: &Slot) -> bool {
    let first = word.form().and_then(|form| form.parts().flat_map(Part::slots).next());
    let is_store =
        word.mnemonic().is_some_and(|name| name.contains("_atomic_") || name.contains("_store_"));
    word.class() == Some(Class::ScalarMemory)
        && is_store
        && first.is_some_and(|first| std::ptr::eq(first, slot))
}
