//! `amdpatch grep`

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::iter;
use std::path::{Path, PathBuf};

use amdpatch::{Object, Pattern, Selection};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use crate::args::{self, Reading, Select};
use crate::files::Unread;
use crate::files::folders::{self, Listed};
use crate::output::console::{self, Stdout, Styles, shown};
use crate::output::excerpt::{Excerpt, MatchJson, Window};
use crate::output::json::{self, Stream};
use crate::status::Refusal;

/// Find instructions
#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub struct Grep {
    /// Assembly, with * in a mnemonic, $name for an operand, _ for any, and ; between instructions
    pattern: String,
    /// Files that hold AMD GPU code, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    select: Select,
    /// Print only the number of matches
    #[arg(short, long)]
    count: bool,
    /// Instructions to show on each side of a match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Instructions to show before a match
    #[arg(short = 'B', long, value_name = "N")]
    before_context: Option<usize>,
    /// Instructions to show after a match
    #[arg(short = 'A', long, value_name = "N")]
    after_context: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Examples:
  amdpatch grep 'v_mfma_*' /opt/rocm/lib --count
  amdpatch grep 'v_alignbit_b32 _, $x, $x, _' librocrand.so --target gfx906 -C 2";

/// What one object has, in the form that will be printed.
#[derive(Debug, Default)]
struct Found {
    count: usize,
    /// For each kernel, what follows the object's index.
    texts: Vec<String>,
    /// In place of `texts`, for JSON.
    excerpts: Vec<Excerpt>,
    /// Whether the object is selected, but is for a GPU whose instructions are unknown.
    is_skipped: bool,
}

impl Found {
    fn into_json(self, object_index: usize) -> impl Iterator<Item = MatchJson> {
        self.excerpts.into_iter().flat_map(move |excerpt| excerpt.into_json(object_index))
    }
}

#[derive(Debug)]
struct SearchedFile {
    path: PathBuf,
    count: usize,
    objects: Vec<Found>,
}

/// What all the files add up to. The JSON is printed while the files are searched, so the printer
/// and the search share these.
#[derive(Debug, Default)]
struct Totals {
    matches: Cell<usize>,
    unread: RefCell<Unread>,
}

impl Totals {
    fn add(&self, file: &SearchedFile) {
        self.matches.set(self.matches.get() + file.count);
    }
}

/// Whether a line of output starts with its file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FileNames {
    Hidden,
    Shown,
}

impl Grep {
    pub fn run(&self) -> Result<()> {
        let pattern: Pattern = self.pattern.parse()?;
        let totals = Totals::default();
        if let [path] = &self.paths[..]
            && !path.is_dir()
        {
            let file = self.search(path, &pattern)?;
            totals.add(&file);
            self.report(&mut iter::once(file), FileNames::Hidden, &totals);
        } else {
            let listed = folders::expand(&self.paths, &mut totals.unread.borrow_mut());
            let mut searched =
                listed.iter().filter_map(|file| self.search_listed(file, &pattern, &totals));
            self.report(&mut searched, FileNames::Shown, &totals);
            totals.unread.borrow().name_others();
        }
        totals.unread.borrow().check()?;
        if totals.matches.get() == 0 {
            bail!(Refusal("nothing matches".into()));
        }
        Ok(())
    }

    /// Searches one of several files. A failure is recorded, and does not stop the others.
    fn search_listed(
        &self,
        file: &Listed,
        pattern: &Pattern,
        totals: &Totals,
    ) -> Option<SearchedFile> {
        let result = self.search(&file.path, pattern);
        let searched = totals.unread.borrow_mut().keep_or_record(file, result)?;
        totals.add(&searched);
        Some(searched)
    }

    fn search(&self, path: &Path, pattern: &Pattern) -> Result<SearchedFile> {
        let selection = self.select.selection();
        let styles = Styles::for_stdout();
        let objects = args::with_program(path, &self.reading.options(), |program| {
            Ok(program
                .map_objects(|object| self.search_object(object, pattern, &selection, styles))?)
        })?;
        let skipped = objects.iter().filter(|found| found.is_skipped).count();
        args::warn_of_skipped(path, skipped);
        let count = objects.iter().map(|found| found.count).sum();
        Ok(SearchedFile { path: path.to_owned(), count, objects })
    }

    fn search_object(
        &self,
        object: &Object<'_>,
        pattern: &Pattern,
        selection: &Selection,
        styles: Styles,
    ) -> amdpatch::Result<Found> {
        let mut found = Found::default();
        if object.has_unknown_instructions() {
            found.is_skipped = selection.has_target(object.target());
            return Ok(found);
        }
        let window = Window {
            before: self.before_context.unwrap_or(self.context),
            length: pattern.instructions(),
            after: self.after_context.unwrap_or(self.context),
        };
        for matches in pattern.search(object, selection)? {
            found.count += matches.addresses.len();
            if self.count || console::is_report_lost() {
                continue;
            }
            let excerpt = Excerpt::new(object.target(), &matches, window)?;
            if self.json {
                found.excerpts.push(excerpt);
            } else {
                found.texts.push(excerpt.to_text(styles));
            }
        }
        Ok(found)
    }

    /// Prints each file as it is searched. `totals` is complete after the last.
    fn report(
        &self,
        files: &mut dyn Iterator<Item = SearchedFile>,
        names: FileNames,
        totals: &Totals,
    ) {
        if self.json {
            let whole = GrepJson {
                files: Stream::new(files.map(|file| self.file_json(file))),
                count: &totals.matches,
                unread: &totals.unread,
            };
            console::report(|out| json::print(out, &whole));
        }
        // If the JSON could not be printed, the files that are left still decide the exit status.
        for file in files {
            console::report(|out| self.print(out, &file, names));
        }
    }

    fn print(&self, out: &mut Stdout, file: &SearchedFile, names: FileNames) -> io::Result<()> {
        let name = shown(&file.path);
        if self.count {
            if names == FileNames::Shown {
                write!(out, "{name}:")?;
            }
            return writeln!(out, "{}", file.count);
        }
        for (index, found) in file.objects.iter().enumerate() {
            for text in &found.texts {
                if names == FileNames::Shown {
                    write!(out, "{name}: ")?;
                }
                write!(out, "object {index} {text}")?;
            }
        }
        Ok(())
    }

    fn file_json(&self, file: SearchedFile) -> FileJson {
        let objects = file.objects.into_iter().enumerate();
        let matches = objects.flat_map(|(index, found)| found.into_json(index));
        FileJson {
            file: file.path.to_string_lossy().into_owned(),
            count: file.count,
            matches: if self.count { None } else { Some(Stream::new(matches)) },
        }
    }
}

/// `files` must come first, since printing it is what fills in the other two.
#[derive(Serialize)]
struct GrepJson<'a> {
    files: Stream<'a, FileJson>,
    count: &'a Cell<usize>,
    #[serde(flatten)]
    unread: &'a RefCell<Unread>,
}

#[derive(Serialize)]
struct FileJson {
    file: String,
    count: usize,
    matches: Option<Stream<'static, MatchJson>>,
}
