//! The figures as tables.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};

use amdpatch::{InstructionCounts, KernelOccupancy};

use super::figures::{FileFigures, FunctionFigures, ObjectFigures};
use crate::output::console::{Stdout, counted};
use crate::output::resources::amounts;

pub fn print(out: &mut Stdout, file: &FileFigures) -> io::Result<()> {
    for object in &file.objects {
        print_object(out, object)?;
    }
    let totals = &file.totals;
    writeln!(
        out,
        "{} and {}: {} in {} bytes",
        counted(totals.kernels, "kernel"),
        counted(totals.helpers, "helper"),
        counted(totals.counts.total() as usize, "instruction"),
        totals.code_bytes
    )?;
    print_counts(out, &totals.counts)
}

fn print_object(out: &mut Stdout, object: &ObjectFigures) -> io::Result<()> {
    let target = object.target.map(|target| target.to_string()).unwrap_or_default();
    writeln!(out, "object {}: {target}", object.index)?;
    print_functions(out, "kernel", &object.kernels)?;
    print_functions(out, "helper", &object.helpers)?;
    writeln!(out)?;
    for function in object.kernels.iter().chain(&object.helpers) {
        if let Some(counts) = &function.counts {
            let instructions = counted(function.instructions as usize, "instruction");
            writeln!(out, "{}: {instructions}", shown_name(function))?;
            print_counts(out, counts)?;
            writeln!(out)?;
        }
    }
    Ok(())
}

fn shown_name(function: &FunctionFigures) -> impl Display {
    function.demangled.as_ref().unwrap_or(&function.name).text()
}

/// A table with a column for each figure that any of the functions has.
fn print_functions(
    out: &mut Stdout,
    heading: &str,
    functions: &[FunctionFigures],
) -> io::Result<()> {
    let Some(first) = functions.first() else { return Ok(()) };
    let has_occupancy = functions.iter().any(|function| function.occupancy.is_some());
    let mut columns = BTreeSet::new();
    for function in functions {
        for (column, (_, amount)) in amounts(&function.resources).into_iter().enumerate() {
            if amount.is_some() {
                columns.insert(column);
            }
        }
    }

    write!(out, "  instructions {:>8}", "bytes")?;
    for &column in &columns {
        let (name, _) = amounts(&first.resources)[column];
        write!(out, " {name:>7}")?;
    }
    if has_occupancy {
        write!(out, "  occupancy  {:<10}", "limited by")?;
    }
    writeln!(out, "  {heading}")?;

    for function in functions {
        write!(out, "  {:>12} {:>8}", function.instructions, function.code_bytes)?;
        let amounts = amounts(&function.resources);
        for &column in &columns {
            match amounts[column] {
                (_, Some(amount)) => write!(out, " {amount:>7}")?,
                (_, None) => write!(out, " {:>7}", "-")?,
            }
        }
        if has_occupancy {
            print_occupancy(out, function.occupancy)?;
        }
        writeln!(out, "  {}", shown_name(function))?;
    }
    Ok(())
}

fn print_occupancy(out: &mut Stdout, occupancy: Option<KernelOccupancy>) -> io::Result<()> {
    let Some(occupancy) = occupancy else { return write!(out, "  {:>9}  {:<10}", "-", "-") };
    let waves = format!("{}/{}", occupancy.waves(), occupancy.wave_slots());
    let limits: Vec<String> = occupancy.limits().map(|limit| limit.to_string()).collect();
    let limits = if limits.is_empty() { "-".to_owned() } else { limits.join(",") };
    write!(out, "  {waves:>9}  {limits:<10}")
}

fn print_counts(out: &mut Stdout, counts: &InstructionCounts) -> io::Result<()> {
    print_shares(out, "class", &counts.by_class(), counts.total())?;
    print_shares(out, "mnemonic", &counts.by_mnemonic(), counts.total())
}

fn print_shares(
    out: &mut Stdout,
    heading: &str,
    counts: &[(impl Display, u64)],
    total: u64,
) -> io::Result<()> {
    writeln!(out, "  {:>12} {:>8}  {heading}", "count", "share")?;
    for (name, count) in counts {
        let percent = 100.0 * *count as f64 / total as f64;
        writeln!(out, "  {count:>12} {percent:>7.1}%  {name}")?;
    }
    Ok(())
}
