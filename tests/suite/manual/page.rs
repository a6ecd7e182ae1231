//! A page of the manual, read into its blocks, links and headings.

use std::fmt::Display;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[derive(Default)]
pub struct Page {
    /// From the root of the repository.
    pub path: String,
    pub blocks: Vec<Block>,
    /// The destination of each link.
    pub links: Vec<Span>,
    /// Each piece of code in running text.
    pub code: Vec<Span>,
    pub headings: Vec<String>,
}

/// A block of code.
pub struct Block {
    /// The line of its opening fence.
    pub line: usize,
    /// What follows that fence. It is empty for a block that is only indented.
    pub tag: String,
    pub text: String,
}

pub struct Span {
    pub line: usize,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// Commands with their output.
    Console,
    /// The same, for commands that need LLVM or a real library.
    ConsoleWithNeeds,
    /// Commands that cannot be run here.
    Shell,
    Rust,
    /// Text that these tests leave alone.
    Other,
}

impl Block {
    pub fn language(&self) -> Option<Language> {
        let words: Vec<&str> = self.tag.split_whitespace().collect();
        let is_need = |word: &&str| matches!(*word, "needs-llvm" | "needs-libraries");
        match words[..] {
            ["console"] => Some(Language::Console),
            ["console", ref needs @ ..] if needs.iter().all(is_need) => {
                Some(Language::ConsoleWithNeeds)
            }
            ["sh"] => Some(Language::Shell),
            ["rust" | "rust,no_run"] => Some(Language::Rust),
            // An excerpt from the source, which cannot be compiled alone.
            ["rust,ignore"] => Some(Language::Other),
            ["asm" | "c" | "cpp" | "diff" | "json" | "text" | "toml"] => Some(Language::Other),
            _ => None,
        }
    }

    /// Each line, with its number in the page.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.line + 1..).zip(self.text.lines())
    }
}

impl Page {
    /// Every page, or those whose paths have the value of `PAGE` in them.
    pub fn chosen() -> Vec<Self> {
        let mut paths = Vec::new();
        for folder in ["", "docs/"] {
            for entry in std::fs::read_dir(repository().join(folder)).unwrap() {
                paths.push(format!("{folder}{}", entry.unwrap().file_name().display()));
            }
        }
        let wanted = std::env::var("PAGE").unwrap_or_default();
        paths.retain(|path| path.ends_with(".md") && path.contains(&wanted));
        paths.sort();
        assert!(!paths.is_empty(), "no page has `{wanted}` in its path");
        paths.iter().map(|path| Self::read(path)).collect()
    }

    pub fn read(path: &str) -> Self {
        Self::parse(path, &std::fs::read_to_string(repository().join(path)).unwrap())
    }

    pub fn parse(path: &str, markdown: &str) -> Self {
        let mut page = Self { path: path.to_owned(), ..Self::default() };
        // The text since the last heading or block began.
        let mut text = String::new();
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            let line = || markdown[..range.start].matches('\n').count() + 1;
            match event {
                Event::Text(piece) => text.push_str(&piece),
                Event::Code(piece) => {
                    text.push_str(&piece);
                    page.code.push(Span { line: line(), text: piece.into_string() });
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let tag = match kind {
                        CodeBlockKind::Fenced(tag) => tag.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    page.blocks.push(Block { line: line(), tag, text: String::new() });
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().unwrap().text = text.clone()
                }
                Event::Start(Tag::Link { dest_url, .. }) => {
                    page.links.push(Span { line: line(), text: dest_url.into_string() });
                }
                _ => {}
            }
        }
        page
    }

    pub fn blocks_in(&self, language: Language) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.language() == Some(language))
    }
}

/// What is wrong with the manual. It is gathered, so that one run reports all of it.
#[derive(Default)]
pub struct Problems(Vec<String>);

impl Problems {
    pub fn add(&mut self, page: &Page, line: usize, message: impl Display) {
        self.0.push(format!("{}:{line}: {message}", page.path));
    }

    /// The page and line of each.
    pub fn places(&self) -> Vec<&str> {
        self.0.iter().map(|problem| problem.split_once(": ").unwrap().0).collect()
    }

    #[track_caller]
    pub fn assert_none(&self) {
        assert!(self.0.is_empty(), "\n{}\n", self.0.join("\n"));
    }
}
