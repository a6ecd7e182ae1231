//! The listing of a TeraScale kernel.

use std::io::{self, Write};

use amdpatch::{Instructions, Role};

use crate::output::console::Styles;

/// A TeraScale kernel opens with control flow, a role that no GCN instruction has.
pub fn is_terascale(instructions: &Instructions<'_>) -> bool {
    instructions.clone().next().is_some_and(|first| matches!(first.role(), Role::Control))
}

/// Follows AMD's listings, in which control flow instructions have one series of numbers, and ALU groups and
/// fetches share another. Returns how many instructions were printed as data.
pub fn print(
    out: &mut impl Write,
    instructions: Instructions<'_>,
    styles: Styles,
) -> io::Result<usize> {
    let Styles { faint, plain, .. } = styles;
    let mut unknown = 0;
    let mut control_number = 0;
    let mut group_number = 0;
    let mut starts_group = true;
    for instruction in instructions {
        if !instruction.is_valid() {
            unknown += 1;
        }
        write!(out, "{faint}{:06x}{plain}  ", instruction.address())?;
        match instruction.role() {
            Role::Control => {
                writeln!(out, "{control_number:02} {instruction}")?;
                control_number += 1;
            }
            Role::Alu { slot, ends_group, .. } => {
                let number = if starts_group { group_number.to_string() } else { String::new() };
                let text = instruction.to_string();
                let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                writeln!(out, "{number:>7}  {slot}: {mnemonic:<15} {operands}")?;
                if ends_group {
                    group_number += 1;
                }
                starts_group = ends_group;
            }
            _ => {
                writeln!(out, "{group_number:>7}  {instruction}")?;
                group_number += 1;
            }
        }
    }
    Ok(unknown)
}
