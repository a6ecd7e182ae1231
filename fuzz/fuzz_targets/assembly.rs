//! Any code comes back from its text, and any edit of that text is refused or gives a file whose own text
//! comes back too.
#![no_main]

use amdpatch::{Error, Program, Selection, Workbench};

/// A line, how to change it, and some words to change it with.
type Edit<'a> = (u8, u8, &'a str);

fn print(workbench: &Workbench, program: &Program<'_>) -> String {
    let mut text = String::new();
    let add = |part: &str| {
        text += part;
        Ok::<(), Error>(())
    };
    workbench.print(program, add).unwrap();
    text
}

fn assert_comes_back(workbench: &Workbench, file: &[u8]) -> String {
    let program = Program::parse(file).unwrap();
    let text = print(workbench, &program);
    let (_, output) = workbench.replace_with_assembly(&program, "k.s", &text).unwrap();
    assert!(output.is_unchanged());
    text
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Edit<'_>>, &[u8])| {
    let (choice, edits, code) = input;
    let workbench = Workbench::new(Selection::all());
    let old = amdpatch_fuzz::object_with_code(choice, code);
    let text = assert_comes_back(&workbench, &old);

    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    for (line, shape, words) in edits.into_iter().take(4) {
        let index = usize::from(line) % lines.len();
        let other = lines[usize::from(shape) % lines.len()].clone();
        let line = &mut lines[index];
        match shape % 4 {
            0 => *line = words.into(),
            1 => *line = format!("{other}\n{line}"),
            2 => *line = format!("{words}\n{line}"),
            _ => *line = format!("{} {words}", line.rsplit_once(' ').unwrap_or((line, "")).0),
        }
    }
    let program = Program::parse(&old).unwrap();
    let Ok((_, output)) = workbench.replace_with_assembly(&program, "k.s", &lines.join("\n"))
    else {
        return;
    };
    let mut new = Vec::new();
    output.write_to(&mut new).unwrap();
    amdpatch_fuzz::check_reading(&new);
    assert_comes_back(&workbench, &new);

    // Either build gives its kernels to the other, or says why not.
    let edited = Program::parse(&new).unwrap();
    if let Ok((_, output)) = workbench.replace_with_build(&program, &edited) {
        let mut mixed = Vec::new();
        output.write_to(&mut mixed).unwrap();
        amdpatch_fuzz::check_reading(&mixed);
    }
});
