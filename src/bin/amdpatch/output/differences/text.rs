//! Differences as lines of text.

use std::io::{self, Write};

use amdpatch::{Context, Difference, Instruction, Reach, Redirection, Setting, Text};

use super::tally::{Detail, Tally};
use crate::output::console::{Stdout, counted};
use crate::output::names;

pub fn print(out: &mut Stdout, differences: &[Difference], detail: Detail) -> io::Result<()> {
    if detail == Detail::Counts {
        return print_counts(out, differences);
    }
    for difference in differences {
        print_heading(out, difference)?;
        print_settings(out, &difference.settings)?;
        print_changes(out, difference)?;
    }
    Ok(())
}

fn print_counts(out: &mut Stdout, differences: &[Difference]) -> io::Result<()> {
    if differences.is_empty() {
        return Ok(());
    }
    writeln!(out, " places removed   added")?;
    for difference in differences {
        let Tally { places, removed, added } = Tally::of(difference);
        write!(out, "{places:>7} {removed:>7} {added:>7}  ")?;
        print_heading(out, difference)?;
    }
    let Tally { places, removed, added } = Tally::of_all(differences);
    let functions = differences.iter().filter(|difference| difference.kernel.is_some()).count();
    writeln!(
        out,
        "{places:>7} {removed:>7} {added:>7}  in all, in {}",
        counted(functions, "function")
    )
}

fn print_heading(out: &mut Stdout, difference: &Difference) -> io::Result<()> {
    let mut places = Vec::new();
    for place in [difference.first, difference.second].into_iter().flatten() {
        let target = place.target.map(|target| target.to_string()).unwrap_or_default();
        places.push(format!("object {} ({target})", place.object));
    }
    places.dedup();
    write!(out, "{}", places.join(" and "))?;
    if let Some(name) = &difference.kernel {
        write!(out, ": {}", names::readable(Text::new(name)))?;
    }
    if difference.second.is_none() {
        write!(out, ": only in the first file")?;
    } else if difference.first.is_none() {
        write!(out, ": only in the second file")?;
    } else if difference.changes.is_empty() && difference.settings.is_empty() {
        write!(out, ": differs, but in no instruction")?;
    }
    writeln!(out)
}

fn print_settings(out: &mut Stdout, settings: &[Setting]) -> io::Result<()> {
    for Setting { name, before, after, .. } in settings {
        if let Some(value) = before {
            writeln!(out, "- {name} {value} ({value:#x})")?;
        }
        if let Some(value) = after {
            writeln!(out, "+ {name} {value} ({value:#x})")?;
        }
    }
    Ok(())
}

fn print_changes(out: &mut Stdout, difference: &Difference) -> io::Result<()> {
    for (index, (before, after)) in difference.changes.iter().enumerate() {
        let context = difference.contexts.get(index);
        if let Some(context) = context {
            print_opening(out, context)?;
        }
        let [before_note, after_note] =
            difference.redirection(index).map(notes).unwrap_or_default();
        print_instructions(out, '-', before, &before_note)?;
        print_instructions(out, '+', after, &after_note)?;
        if let Some(context) = context {
            print_instructions(out, ' ', &context.trailing, "")?;
        }
    }
    Ok(())
}

/// A heading has the place of the first change under it, in each file.
fn print_opening(out: &mut Stdout, context: &Context) -> io::Result<()> {
    if !context.continues_previous {
        writeln!(out, "@@ -{:06x} +{:06x} @@", context.first, context.second)?;
    }
    print_instructions(out, ' ', &context.leading, "")
}

fn print_instructions(
    out: &mut Stdout,
    sign: char,
    instructions: &[Instruction],
    note: &str,
) -> io::Result<()> {
    for instruction in instructions {
        writeln!(out, "{sign} {:06x}  {instruction}{note}", instruction.address())?;
    }
    Ok(())
}

/// What follows the instruction of each file.
fn notes(redirection: &Redirection) -> [String; 2] {
    let Redirection { before, after, .. } = redirection;
    let mut after_note = note(after.as_ref());
    match after {
        Some(Reach::Symbol { .. }) if before == after => after_note += ", which differs",
        Some(Reach::Address(_)) if before == after => after_note += ", now another instruction",
        _ => {}
    }
    [note(before.as_ref()), after_note]
}

fn note(reach: Option<&Reach>) -> String {
    match reach {
        None => String::new(),
        Some(Reach::Address(address)) => format!("  ; reaches {address:06x}"),
        Some(Reach::Symbol { name, offset }) => {
            let name = names::readable(Text::new(name));
            match offset {
                0 => format!("  ; reaches {name}"),
                _ => format!("  ; reaches {name}{offset:+}"),
            }
        }
        Some(_) => "  ; depends on its own address".to_owned(),
    }
}
