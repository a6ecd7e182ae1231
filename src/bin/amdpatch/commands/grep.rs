//! `amdpatch grep`

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::{Object, Pattern, Selection};
use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use crate::args::{self, Reading, Select};
use crate::files::folders::{self, Unread};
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
    is_skipped: bool,
}

#[derive(Debug)]
struct SearchedFile {
    path: PathBuf,
    count: usize,
    objects: Vec<Found>,
}

impl Grep {
    pub fn run(&self) -> Result<()> {
        let pattern: Pattern = self.pattern.parse()?;
        let total = Cell::new(0);
        let unread = RefCell::new(Unread::default());
        let add_up = |file: &SearchedFile| total.set(total.get() + file.count);
        if let [path] = &self.paths[..]
            && !path.is_dir()
        {
            let file = self.search(path, &pattern)?;
            add_up(&file);
            self.report(&mut [file].into_iter(), true, &total, &unread);
        } else {
            let all = folders::expand(&self.paths, &mut unread.borrow_mut());
            let searched = all.iter().filter_map(|file| {
                unread.borrow_mut().sift(file, self.search(&file.path, &pattern))
            });
            self.report(&mut searched.inspect(add_up), false, &total, &unread);
        }
        unread.into_inner().check()?;
        if total.get() == 0 {
            bail!(Refusal("nothing matches".into()));
        }
        Ok(())
    }

    fn search(&self, path: &Path, pattern: &Pattern) -> Result<SearchedFile> {
        let selection = self.select.selection();
        let styles = Styles::for_stdout();
        let objects = args::with_program(path, &self.reading.options(), |program| {
            Ok(program
                .map_objects(|object| self.search_object(object, pattern, &selection, styles))?)
        })?;
        args::warn_of_skipped(path, objects.iter().filter(|found| found.is_skipped).count());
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

    /// Prints each file as it is searched. `total` and `unread` are complete after the last.
    fn report(
        &self,
        files: &mut dyn Iterator<Item = SearchedFile>,
        is_alone: bool,
        total: &Cell<usize>,
        unread: &RefCell<Unread>,
    ) {
        if self.json {
            let files = Stream::new(files.map(|file| self.file_json(file)));
            console::report(|out| json::print(out, &GrepJson { files, count: total, unread }));
        }
        // If the JSON could not be printed, the files that are left still decide the exit status.
        for file in files {
            console::report(|out| self.print(out, &file, is_alone));
        }
    }

    fn print(&self, out: &mut Stdout, file: &SearchedFile, is_alone: bool) -> io::Result<()> {
        let name = if is_alone { String::new() } else { format!("{}:", shown(&file.path)) };
        if self.count {
            return writeln!(out, "{name}{}", file.count);
        }
        let space = if is_alone { "" } else { " " };
        for (index, found) in file.objects.iter().enumerate() {
            for text in &found.texts {
                write!(out, "{name}{space}object {index} {text}")?;
            }
        }
        Ok(())
    }

    fn file_json(&self, file: SearchedFile) -> FileJson {
        let matches = file.objects.into_iter().enumerate().flat_map(|(index, found)| {
            found.excerpts.into_iter().flat_map(move |excerpt| excerpt.into_json(index))
        });
        FileJson {
            file: file.path.to_string_lossy().into_owned(),
            count: file.count,
            matches: if self.count { None } else { Some(Stream::new(matches)) },
        }
    }
}

#[derive(Serialize)]
struct GrepJson<'a> {
    files: Stream<'a, FileJson>,
    count: &'a Cell<usize>,
    unread: &'a RefCell<Unread>,
}

#[derive(Serialize)]
struct FileJson {
    file: String,
    count: usize,
    matches: Option<Stream<'static, MatchJson>>,
}
