//! No import runs upward through the layers of docs/architecture.md, and none runs in a circle.
//!
//! An import is a `use`, or a path that starts with `crate::` or `super::`. It leads to the file
//! that defines the item, however many re-exports lie between. Unit tests may import anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::iter::Peekable;
use std::path::Path;

/// Each layer with those that it may use. It may also use whatever they may.
type Layers = &'static [(&'static str, &'static [&'static str])];

const LIBRARY: Layers = &[
    ("other_code", &[]),
    ("error", &["other_code"]),
    ("position", &[]),
    ("text", &[]),
    ("limits", &["error"]),
    ("parallel", &["error"]),
    ("target", &["error", "text"]),
    ("selection", &["target"]),
    ("container", &["limits", "parallel", "position", "selection"]),
    ("isa", &["limits", "parallel", "position", "selection"]),
    ("program", &["container", "isa"]),
    ("emulate", &["program"]),
    ("graph", &["program"]),
    ("analysis", &["graph"]),
    ("diff", &["analysis"]),
    ("rewrite", &["analysis"]),
    ("rule", &["isa"]),
    ("lint", &["rewrite"]),
    ("lower", &["rewrite"]),
    ("patch", &["emulate", "lint", "rule"]),
    ("port", &["lint", "lower"]),
    ("assembly", &["port"]),
    ("install", &["port"]),
    ("opencl", &["patch"]),
];

const COMMAND: Layers = &[
    ("output", &[]),
    ("status", &["output"]),
    ("files", &["status"]),
    ("args", &["files"]),
    ("commands", &["args"]),
];

#[test]
fn the_library_keeps_to_its_layers() {
    let faults = faults(&read_crate("src"), LIBRARY);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_command_keeps_to_its_layers() {
    let faults = faults(&read_crate("src/bin/amdpatch"), COMMAND);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_kind_of_fault_is_found_in_a_made_up_crate() {
    let files = [
        ("", "pub use patch::Plan as Survey;"),
        ("isa", "pub use self::{print::Printer, word::Word};"),
        ("isa::print", "use super::Word;\n// use crate::patch::Plan;"),
        ("isa::word", "fn f() { crate::isa::Printer::new(); }"),
        ("isa::operand", "use crate::{error::Error, Survey};"),
        (
            "patch",
            "use crate::isa::{self, Word};\n#[cfg(test)]\nmod tests {\n    use crate::port;\n}",
        ),
        ("port", "mod inner {\n    use crate::patch::*;\n}"),
        ("error", ""),
        ("stray", ""),
    ];
    let sources = files.map(|(module, text)| (module.to_owned(), text.to_owned()));
    let expected = [
        "upward: isa::operand -> patch",
        "circle: isa::print -> isa::word",
        "circle: isa::word -> isa::print",
        "upward: port -> patch",
        "no layer: stray",
    ];
    assert_eq!(faults(&Sources::from(sources), LIBRARY), expected);
}

/// The text of each file, by its module's path, such as `isa::gcn`. The root's path is empty.
type Sources = BTreeMap<String, String>;
/// For each file or layer, those that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

fn faults(sources: &Sources, layers: Layers) -> Vec<String> {
    let mut may_use = Graph::new();
    for (layer, below) in layers {
        may_use.insert(layer.to_string(), below.iter().map(ToString::to_string).collect());
    }
    let graph = import_graph(sources);
    let mut faults = Vec::new();
    for (file, used_files) in &graph {
        let is_root = file.is_empty();
        if !is_root && !may_use.contains_key(layer_of(file)) {
            faults.push(format!("no layer: {file}"));
            continue;
        }
        for used in used_files {
            if !is_root && !reaches(&may_use, layer_of(file), layer_of(used)) {
                faults.push(format!("upward: {file} -> {used}"));
            } else if reaches(&graph, used, file) {
                faults.push(format!("circle: {file} -> {used}"));
            }
        }
    }
    faults
}

fn layer_of(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn reaches(graph: &Graph, from: &str, to: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![from];
    while let Some(node) = pending.pop() {
        if seen.insert(node)
            && let Some(next) = graph.get(node)
        {
            pending.extend(next.iter().map(String::as_str));
        }
    }
    seen.contains(to)
}

fn import_graph(sources: &Sources) -> Graph {
    let mut reexports = BTreeMap::new();
    let mut imports = Vec::new();
    for (module, text) in sources {
        for import in imports_of(&code_of(text)) {
            let Some(path) = absolute(sources, module, &import.path) else { continue };
            if import.is_reexport {
                reexports.insert(join(module, &import.name), path);
            } else {
                imports.push((module, path));
            }
        }
    }
    let mut graph: Graph = sources.keys().map(|module| (module.clone(), BTreeSet::new())).collect();
    for (module, path) in imports {
        let file = defining_file(sources, &reexports, &path);
        if file != *module {
            graph.get_mut(module).unwrap().insert(file);
        }
    }
    graph
}

/// The path from the crate's root, or `None` if it leads into another crate.
fn absolute(sources: &Sources, module: &str, path: &[String]) -> Option<String> {
    let first = path[0].as_str();
    if !matches!(first, "crate" | "super" | "self") && !sources.contains_key(&join(module, first)) {
        return None;
    }
    let mut absolute = module.to_owned();
    for segment in path {
        match segment.as_str() {
            "crate" => absolute.clear(),
            "super" => absolute.truncate(absolute.rfind("::").unwrap_or(0)),
            "self" => {}
            name => absolute = join(&absolute, name),
        }
    }
    Some(absolute)
}

fn defining_file(sources: &Sources, reexports: &BTreeMap<String, String>, path: &str) -> String {
    let mut file = String::new();
    for segment in path.split("::") {
        let item = join(&file, segment);
        if sources.contains_key(&item) {
            file = item;
        } else if let Some(original) = reexports.get(&item) {
            file = defining_file(sources, reexports, original);
        } else {
            break;
        }
    }
    file
}

fn join(module: &str, name: &str) -> String {
    if module.is_empty() { name.to_owned() } else { format!("{module}::{name}") }
}

struct Import {
    path: Vec<String>,
    /// The last segment, or what follows `as`.
    name: String,
    is_reexport: bool,
}

fn imports_of(code: &str) -> Vec<Import> {
    let tokens = tokens_of(code);
    let mut tokens = tokens.into_iter().peekable();
    let mut imports = Vec::new();
    let mut previous = "";
    while let Some(token) = tokens.next() {
        let first_new = imports.len();
        if token == "use" {
            read_tree(&mut tokens, Vec::new(), &mut imports);
            for import in &mut imports[first_new..] {
                // The bracket is that of `pub(crate)` or `pub(super)`.
                import.is_reexport = matches!(previous, "pub" | ")");
            }
        } else if matches!(token, "crate" | "super") && tokens.next_if_eq(&"::").is_some() {
            read_tree(&mut tokens, vec![token.to_owned()], &mut imports);
        }
        previous = token;
    }
    imports
}

/// Reads a path such as `a::{b, c::d as e}`, which continues `path`.
fn read_tree<'a>(
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    mut path: Vec<String>,
    imports: &mut Vec<Import>,
) {
    let Some(mut name) = tokens.next() else { return };
    if name == "{" {
        while tokens.peek().is_some() && tokens.next_if_eq(&"}").is_none() {
            read_tree(tokens, path.clone(), imports);
            tokens.next_if_eq(&",");
        }
        return;
    }
    path.push(name.to_owned());
    if tokens.next_if_eq(&"::").is_some() {
        return read_tree(tokens, path, imports);
    }
    if tokens.next_if_eq(&"as").is_some() {
        name = tokens.next().unwrap_or(name);
    }
    imports.push(Import { path, name: name.to_owned(), is_reexport: false });
}

/// Words, `::`, and each other character but blanks.
fn tokens_of(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let word_length = rest.len() - rest.trim_start_matches(is_in_word).len();
        let length = if rest.starts_with("::") { 2 } else { word_length.max(first.len_utf8()) };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The text without its comments and its test modules. It must be as rustfmt leaves it.
fn code_of(text: &str) -> String {
    let mut code = String::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if line == "mod tests {" {
            lines.find(|line| *line == "}");
            continue;
        }
        let (before_comment, _) = line.split_once("//").unwrap_or((line, ""));
        code.extend([before_comment, "\n"]);
    }
    code
}

fn read_crate(folder: &str) -> Sources {
    let mut sources = Sources::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), "", &mut sources);
    assert!(sources.contains_key(""), "{folder} has no lib.rs or main.rs");
    sources
}

fn read_folder(folder: &Path, module: &str, sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if matches!(name, "bin" | "tests") {
            continue;
        }
        if path.is_dir() {
            read_folder(&path, &join(module, name), sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let is_index = matches!(name, "mod" | "lib" | "main");
            let module = if is_index { module.to_owned() } else { join(module, name) };
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}
