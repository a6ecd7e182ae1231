//! Kernels as assembly, and replacing them with assembly or from another build.

mod against_llvm;
mod builds;
mod edits;
mod mistakes;

use amdpatch::{Error, Program, Replaced, Selection, Workbench};

use crate::support::*;

fn workbench(kernel: &str) -> Workbench {
    Workbench::new(Selection::all().kernel(kernel))
}

fn printed(file: &[u8], kernel: &str) -> String {
    let mut text = String::new();
    let add = |part: &str| {
        text += part;
        Ok::<(), Error>(())
    };
    workbench(kernel).print(&Program::parse(file).unwrap(), add).unwrap();
    text
}

fn with_text(file: &[u8], kernel: &str, text: &str) -> Result<(Replaced, Vec<u8>), Error> {
    let program = Program::parse(file).unwrap();
    let (report, output) = workbench(kernel).replace_with_assembly(&program, "k.s", text)?;
    Ok((report, written(&output)))
}

fn with_build(file: &[u8], kernel: &str, other: &[u8]) -> Result<Vec<u8>, Error> {
    let [program, other] = [file, other].map(|file| Program::parse(file).unwrap());
    Ok(written(&workbench(kernel).replace_with_build(&program, &other)?.1))
}

/// `text` with the first line that has `part` made into `new`, in which `&` stands for the old line.
#[track_caller]
fn edited(text: &str, part: &str, new: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let line = lines.iter_mut().find(|line| line.contains(part)).expect(part);
    *line = new.replace('&', line);
    lines.join("\n")
}

/// The number of the first line that has `part`.
#[track_caller]
fn line_of(text: &str, part: &str) -> usize {
    1 + text.lines().position(|line| line.contains(part)).expect(part)
}

/// Fails unless the text is refused at the first line that has `part`, with `reason`.
#[track_caller]
fn assert_refused_at(file: &[u8], kernel: &str, text: &str, part: &str, reason: &str) -> Error {
    let error = with_text(file, kernel, text).expect_err(reason);
    let message = error.to_string();
    assert!(
        message.contains(&format!("k.s:{}:", line_of(text, part))),
        "not at `{part}`: {message}"
    );
    assert!(message.contains(reason), "no `{reason}` in: {message}");
    error
}
