//! Symbols, kernel descriptors, dynamic relocations and data.

use std::collections::HashSet;
use std::ops::Range;

use super::listing::Symbol;
use super::pairing::Pairing;
use super::{Fault, Listing, Tally};

// The fields of a descriptor, from LLVM's AMDGPUUsage.
const ENTRY_OFFSET: Range<usize> = 16..24;
const COMPUTE_PGM_RSRC1: usize = 48;
const GRANULATED_SGPR_COUNT: u16 = 0x3c0;
const KERNARG_PRELOAD: usize = 58;
const KERNARG_PRELOAD_LENGTH: u8 = 0x7f;

pub const KERNEL_ALIGNMENT: u64 = 256;
/// Firmware that has preloaded a kernel's arguments starts it this far in.
const SECOND_ENTRY: u64 = 256;

pub fn check_symbols(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    for (index, old) in pairing.old.symbols.iter().enumerate() {
        let name = old.name.clone();
        let Some(new) = pairing.new.symbols.get(index) else { return Err(Fault::Symbol { name }) };
        let is_same = match old.section.as_str() {
            ".text" => pairing.is_same_code(old.value, new.value),
            section if pairing.old.section_named(section).is_none() => old.value == new.value,
            section => pairing.is_same_offset(section, old.value, new.value),
        };
        if !is_same || new.name != old.name || new.section != old.section {
            return Err(Fault::Symbol { name });
        }
        if !has_same_end(pairing, old, new) {
            return Err(Fault::SymbolSize { name });
        }
        tally.symbols += 1;
    }
    Ok(())
}

fn has_same_end(pairing: &Pairing<'_>, old: &Symbol, new: &Symbol) -> bool {
    if old.section != ".text" || old.size == 0 {
        return old.size == new.size;
    }
    let old_end = old.value + old.size;
    let new_end = new.value + new.size;
    let Some(after) = pairing.old.index_at(old_end) else { return false };
    match &pairing.pairs[after - 1] {
        Some(last) => pairing.new.address_of(last.group.end) == new_end,
        None => pairing.is_same_code(old_end, new_end),
    }
}

fn is_descriptor(symbol: &Symbol) -> bool {
    symbol.name.ends_with(".kd") && symbol.section == ".rodata"
}

fn entry_of(listing: &Listing, descriptor: &Symbol) -> u64 {
    let offset = listing.data_at(descriptor.value)[ENTRY_OFFSET].try_into().unwrap();
    descriptor.value.wrapping_add(u64::from_le_bytes(offset))
}

pub fn check_entries(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for (old, new) in pairing.old.symbols.iter().zip(&pairing.new.symbols) {
        if !is_descriptor(old) || !seen.insert(old.value) {
            continue;
        }
        let kernel = old.name.clone();
        let old_entry = entry_of(pairing.old, old);
        let new_entry = entry_of(pairing.new, new);
        if !pairing.is_same_code(old_entry, new_entry)
            || !new_entry.is_multiple_of(KERNEL_ALIGNMENT)
        {
            return Err(Fault::Entry { kernel });
        }
        tally.entries += 1;
        let preloaded = pairing.old.data_at(old.value)[KERNARG_PRELOAD] & KERNARG_PRELOAD_LENGTH;
        if preloaded != 0 && pairing.old.has_second_entries {
            if !pairing.is_same_code(old_entry + SECOND_ENTRY, new_entry + SECOND_ENTRY) {
                return Err(Fault::SecondEntry { kernel });
            }
            tally.second_entries += 1;
        }
    }
    Ok(())
}

pub fn check_relocations(pairing: &Pairing<'_>, tally: &mut Tally) -> Result<(), Fault> {
    for (index, old) in pairing.old.relocations.iter().enumerate() {
        let fault = Fault::Relocation { address: old.address };
        let Some(new) = pairing.new.relocations.get(index) else { return Err(fault) };
        let has_same_value = if old.symbol == "*ABS*" {
            pairing.is_same_place(old.addend, new.addend)
        } else {
            old.addend == new.addend
        };
        let is_alike = old.kind == new.kind && old.symbol == new.symbol;
        if !is_alike || !has_same_value || !pairing.is_same_place(old.address, new.address) {
            return Err(fault);
        }
        tally.relocations += 1;
    }
    Ok(())
}

/// Data stays as it was, but for each descriptor's entry and the scalar registers of a far jump.
pub fn check_data(pairing: &Pairing<'_>) -> Result<(), Fault> {
    for old in &pairing.old.sections {
        let new = pairing.new.section_named(&old.name);
        let Some(new) = new.filter(|new| new.bytes.len() == old.bytes.len()) else {
            return Err(Fault::Data { address: old.address });
        };
        let mut changes = Vec::from_iter(old.bytes.iter().zip(&new.bytes).map(|(a, b)| a ^ b));
        for symbol in &pairing.old.symbols {
            if is_descriptor(symbol) && symbol.section == old.name {
                let descriptor = &mut changes[(symbol.value - old.address) as usize..];
                descriptor[ENTRY_OFFSET].fill(0);
                let [low, high] = GRANULATED_SGPR_COUNT.to_le_bytes();
                descriptor[COMPUTE_PGM_RSRC1] &= !low;
                descriptor[COMPUTE_PGM_RSRC1 + 1] &= !high;
            }
        }
        if let Some(offset) = changes.iter().position(|&change| change != 0) {
            return Err(Fault::Data { address: old.address + offset as u64 });
        }
    }
    Ok(())
}
