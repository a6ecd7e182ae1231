//! Runs the commands of a page's `console` blocks in one shell, and compares what they print.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::page::{Block, Language, Page, Problems, repository};
use crate::support::{Ran, Sandbox, library_path};

const ANY_LINES: &str = "...";
const ANY_TEXT: &str = "[..]";
const PRINT_STATUS: &str = "echo $?";
/// How many lines of a command's output a failure shows.
const SHOWN_LINES: usize = 60;

#[test]
fn examples_run() {
    let mut problems = Problems::default();
    for page in Page::chosen() {
        check_examples(&page, &[Language::Console], &mut problems);
    }
    problems.assert_none();
}

#[test]
#[ignore = "needs LLVM 22 and `cargo xtask libraries`"]
fn examples_with_needs_run() {
    let mut problems = Problems::default();
    for page in Page::chosen() {
        if page.blocks_in(Language::ConsoleWithNeeds).next().is_some() {
            // The plain blocks run too, since they may make the files of the others.
            check_examples(&page, &[Language::Console, Language::ConsoleWithNeeds], &mut problems);
        }
    }
    problems.assert_none();
}

#[test]
fn a_wrong_example_is_found() {
    let markdown = r#"```console
$ mkdir new && cd new
$ cat >lines <<'END'
a 1
$ b
a 2
END
$ cat \
    ../new/lines
...
a [..]
$ false
$ echo $?
1
$ cat lines
a 1
$ cat lines
...
a [..]3
$ false
```
```console
no command
```
"#;
    let mut problems = Problems::default();
    check_examples(&Page::parse("new.md", markdown), &[Language::Console], &mut problems);
    assert_eq!(problems.places(), ["new.md:22", "new.md:15", "new.md:17", "new.md:20"]);
}

/// A command, and what the page says that it prints.
struct Step<'a> {
    line: usize,
    command: String,
    expected: Vec<&'a str>,
}

fn check_examples(page: &Page, languages: &[Language], problems: &mut Problems) {
    let mut steps = Vec::new();
    for block in &page.blocks {
        if !block.language().is_some_and(|language| languages.contains(&language)) {
            continue;
        }
        match steps_of(block) {
            Some(more) => steps.extend(more),
            None => problems.add(page, block.line, "the block does not start with `$ `"),
        }
    }
    if steps.is_empty() {
        return;
    }

    // The folder gets copies, since `--in-place` would follow a link and change the original.
    let folder = Sandbox::with(&[]);
    copy_into(&folder, &repository().join("fixtures"));
    copy_into(&folder, &repository().join("examples"));
    if languages.contains(&Language::ConsoleWithNeeds) {
        copy_named_libraries(&folder, &steps);
    }
    let results = Sandbox::with(&[]);
    let shell = run_in_one_shell(&steps, folder.path(), results.path());
    for (index, step) in steps.iter().enumerate() {
        let status_file = results.path().join(format!("{index}.status"));
        let Ok(status) = std::fs::read_to_string(status_file) else {
            problems.add(page, step.line, format!("the shell stopped here: {}", shell.stderr));
            return;
        };
        let output = results.read(&format!("{index}.output"));
        let output = String::from_utf8_lossy(&output);
        let lines: Vec<&str> = output.lines().collect();
        let shown = lines[..lines.len().min(SHOWN_LINES)].join("\n");
        let is_status_shown = steps.get(index + 1).is_some_and(|next| next.command == PRINT_STATUS);
        if !lines_match(&step.expected, &lines) {
            problems.add(page, step.line, format!("`{}` printed:\n{shown}\n", step.command));
        } else if status != "0" && !is_status_shown {
            let message = format!("the status is {status}, so `$ {PRINT_STATUS}` must follow");
            problems.add(page, step.line, format!("{message}\n{shown}\n"));
        }
    }
}

fn steps_of(block: &Block) -> Option<Vec<Step<'_>>> {
    let mut steps: Vec<Step<'_>> = Vec::new();
    for (number, line) in block.lines() {
        if let Some(step) = steps.last_mut()
            && is_unfinished(&step.command)
        {
            write!(step.command, "\n{line}").unwrap();
        } else if let Some(command) = line.strip_prefix("$ ") {
            steps.push(Step { line: number, command: command.to_owned(), expected: Vec::new() });
        } else {
            steps.last_mut()?.expected.push(line);
        }
    }
    Some(steps)
}

/// Whether it ends in a backslash, or inside a here-document such as `<<'END'`.
fn is_unfinished(command: &str) -> bool {
    if let Some((_, rest)) = command.split_once("<<'")
        && let Some((end, document)) = rest.split_once('\'')
    {
        return !document.lines().any(|line| line == end);
    }
    command.ends_with('\\')
}

/// Leaves the files `N.output` and `N.status` in `results`, for each step that ends.
fn run_in_one_shell(steps: &[Step<'_>], folder: &Path, results: &Path) -> Ran {
    let mut script = String::new();
    for (index, step) in steps.iter().enumerate() {
        writeln!(script, "{{ {}\n}} >\"$RESULTS/{index}.output\" 2>&1", step.command).unwrap();
        // The last part restores the status, for a step that prints it.
        writeln!(script, "last=$?; printf $last >\"$RESULTS/{index}.status\"; (exit $last)")
            .unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_amdpatch")).parent().unwrap();
    let search_path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(script).current_dir(folder);
    shell.env("RESULTS", results).env("PATH", search_path).env("LC_ALL", "C");
    shell.output().unwrap().into()
}

fn copy_named_libraries(folder: &Sandbox, steps: &[Step<'_>]) {
    let libraries = std::fs::read_dir(library_path("")).expect("run `cargo xtask libraries` first");
    for library in libraries {
        let library = library.unwrap();
        let name = library.file_name().into_string().unwrap();
        if steps.iter().any(|step| step.command.contains(&name)) {
            copy_into(folder, &library.path());
        }
    }
}

fn copy_into(folder: &Sandbox, source: &Path) {
    Ran::from(Command::new("cp").arg("-R").arg(source).arg(folder.path()).output().unwrap()).ok();
}

fn lines_match(expected: &[&str], actual: &[&str]) -> bool {
    match (expected, actual) {
        ([], _) => actual.is_empty(),
        ([ANY_LINES, rest @ ..], _) => {
            (0..=actual.len()).any(|skipped| lines_match(rest, &actual[skipped..]))
        }
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern.trim_end(), line.trim_end()) && lines_match(patterns, lines)
        }
        (_, []) => false,
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(ANY_TEXT) else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).any(|skipped| line.get(skipped..).is_some_and(|end| line_matches(rest, end)))
}
