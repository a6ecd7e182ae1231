//! Narrowing work to some targets and kernels.

use std::fmt::{self, Display};

use crate::target::{Target, TargetFilter};
use crate::text::Text;

/// Some targets and some kernels. With none of either given, all are selected.
///
/// ```
/// use amdpatch::{Selection, Text};
///
/// let selection = Selection::all().target("evergreen".parse()?).kernel("search*");
/// assert!(selection.has_kernel(Text::new(b"search_2")));
/// assert!(!selection.has_target(Some("cayman".parse()?)));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Selection {
    pub(crate) targets: Vec<TargetFilter>,
    pub(crate) kernels: Vec<String>,
    alias: Option<fn(Text<'_>) -> Option<String>>,
}

impl Selection {
    /// Everything.
    pub fn all() -> Self {
        Self::default()
    }

    /// Adds a target or a family.
    #[must_use]
    pub fn target(mut self, filter: TargetFilter) -> Self {
        self.targets.push(filter);
        self
    }

    /// Adds the kernels whose whole name matches `glob`: `*` is any run of bytes, and `?` any one.
    #[must_use]
    pub fn kernel(mut self, glob: impl Into<String>) -> Self {
        self.kernels.push(glob.into());
        self
    }

    /// Lets a glob also match the name that `alias` gives a kernel, such as its demangled one.
    #[must_use]
    pub fn with_alias(mut self, alias: fn(Text<'_>) -> Option<String>) -> Self {
        self.alias = Some(alias);
        self
    }

    /// A kernel's name for a message: its alias, if it has one.
    pub(crate) fn readable_name(&self, name: Text<'_>) -> String {
        match self.alias_of(name) {
            Some(alias) => Text::new(alias.as_bytes()).to_string(),
            None => name.to_string(),
        }
    }

    /// Whether a kernel is selected here, by its name or by the alias that `outer` gives it.
    pub(crate) fn has_kernel_within(&self, name: Text<'_>, outer: &Self) -> bool {
        if self.has_kernel(name) {
            return true;
        }
        match outer.alias_of(name) {
            Some(alias) => self.has_kernel(Text::new(alias.as_bytes())),
            None => false,
        }
    }

    /// Whether it is everything.
    pub fn is_all(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    /// Whether an object with this target, or with none recorded, is selected.
    pub fn has_target(&self, target: Option<Target>) -> bool {
        if self.targets.is_empty() {
            return true;
        }
        let Some(target) = target else { return false };
        self.targets.iter().any(|filter| filter.matches(target))
    }

    /// Whether a kernel with this name is selected.
    pub fn has_kernel(&self, name: Text<'_>) -> bool {
        if self.kernels.is_empty() || self.any_glob_matches(name.as_bytes()) {
            return true;
        }
        match self.alias_of(name) {
            Some(alias) => self.any_glob_matches(alias.as_bytes()),
            None => false,
        }
    }

    fn alias_of(&self, name: Text<'_>) -> Option<String> {
        let make_alias = self.alias?;
        make_alias(name)
    }

    fn any_glob_matches(&self, name: &[u8]) -> bool {
        self.kernels.iter().any(|glob| glob_matches(glob.as_bytes(), name))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("targets", &self.targets)
            .field("kernels", &self.kernels)
            .finish_non_exhaustive()
    }
}

impl Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("kernels")?;
        for (index, glob) in self.kernels.iter().enumerate() {
            let word = if index == 0 { "named" } else { "or" };
            write!(f, " {word} `{}`", Text::new(glob.as_bytes()))?;
        }
        for (index, target) in self.targets.iter().enumerate() {
            let word = if index == 0 { "for" } else { "or" };
            write!(f, " {word} {target}")?;
        }
        Ok(())
    }
}

/// A test for whether a glob in lower case matches a name in any case.
pub(crate) fn caseless_glob(glob: &str) -> impl Fn(&str) -> bool {
    let has_wildcard = glob.contains(['*', '?']);
    move |name| {
        if has_wildcard {
            glob_matches(glob.as_bytes(), name.to_ascii_lowercase().as_bytes())
        } else {
            glob.eq_ignore_ascii_case(name)
        }
    }
}

/// The latest `*` of a glob that is being matched.
struct Star {
    /// The index in the glob that follows it.
    glob_index: usize,
    /// The index in the text that follows what it has taken so far.
    text_index: usize,
}

/// Whether `glob` matches the whole of `text`. `*` is any run of bytes, and `?` any one.
///
/// A `*` first takes nothing, and takes one more byte each time that what follows it fails. Only
/// the latest `*` ever needs to take more, so the time is at most the product of the two lengths.
pub(crate) fn glob_matches(glob: &[u8], text: &[u8]) -> bool {
    let mut glob_index = 0;
    let mut text_index = 0;
    let mut latest_star = None;
    while text_index < text.len() {
        match glob.get(glob_index) {
            Some(b'*') => {
                glob_index += 1;
                latest_star = Some(Star { glob_index, text_index });
            }
            Some(&byte) if byte == b'?' || byte == text[text_index] => {
                glob_index += 1;
                text_index += 1;
            }
            _ => {
                let Some(star) = &mut latest_star else { return false };
                star.text_index += 1;
                glob_index = star.glob_index;
                text_index = star.text_index;
            }
        }
    }
    glob[glob_index..].iter().all(|&byte| byte == b'*')
}
