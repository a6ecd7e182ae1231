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
        match self.alias.and_then(|alias| alias(name)) {
            Some(alias) => Text::new(alias.as_bytes()).to_string(),
            None => name.to_string(),
        }
    }

    /// Whether a kernel is selected here, by its name or by the alias that `outer` gives it.
    pub(crate) fn has_kernel_within(&self, name: Text<'_>, outer: &Self) -> bool {
        self.has_kernel(name)
            || outer
                .alias
                .and_then(|alias| alias(name))
                .is_some_and(|alias| self.has_kernel(Text::new(alias.as_bytes())))
    }

    /// Whether it is everything.
    pub fn is_all(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    /// Whether an object with this target, or with none recorded, is selected.
    pub fn has_target(&self, target: Option<Target>) -> bool {
        self.targets.is_empty()
            || target.is_some_and(|target| self.targets.iter().any(|filter| filter.matches(target)))
    }

    /// Whether a kernel with this name is selected.
    pub fn has_kernel(&self, name: Text<'_>) -> bool {
        let matches =
            |name: &[u8]| self.kernels.iter().any(|glob| glob_matches(glob.as_bytes(), name));
        self.kernels.is_empty()
            || matches(name.as_bytes())
            || self
                .alias
                .and_then(|alias| alias(name))
                .is_some_and(|alias| matches(alias.as_bytes()))
    }
}

/// The OpenCL cache's key has this text, so it must not hold a function's address.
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
        let kernels: Vec<_> =
            self.kernels.iter().map(|k| format!("`{}`", Text::new(k.as_bytes()))).collect();
        let targets: Vec<_> = self.targets.iter().map(ToString::to_string).collect();
        match kernels.as_slice() {
            [] => f.write_str("kernels")?,
            _ => write!(f, "kernels named {}", kernels.join(" or "))?,
        }
        if targets.is_empty() { Ok(()) } else { write!(f, " for {}", targets.join(" or ")) }
    }
}

/// A test for whether a glob in lower case matches a name in any case.
pub(crate) fn caseless_glob(glob: &str) -> impl Fn(&str) -> bool {
    let has_wildcard = glob.contains(['*', '?']);
    move |name| match has_wildcard {
        true => glob_matches(glob.as_bytes(), name.to_ascii_lowercase().as_bytes()),
        false => glob.eq_ignore_ascii_case(name),
    }
}

pub(crate) fn glob_matches(glob: &[u8], text: &[u8]) -> bool {
    // Only the latest `*` ever needs to take more, so there is no deep backtracking.
    let mut in_glob = 0;
    let mut in_text = 0;
    let mut retry = None;
    while in_text < text.len() {
        match (glob.get(in_glob), retry) {
            (Some(b'*'), _) => {
                in_glob += 1;
                retry = Some((in_glob, in_text + 1));
            }
            (Some(&byte), _) if byte == b'?' || byte == text[in_text] => {
                (in_glob, in_text) = (in_glob + 1, in_text + 1);
            }
            (_, Some((after_star, resume))) => {
                (in_glob, in_text) = (after_star, resume);
                retry = Some((after_star, resume + 1));
            }
            (_, None) => return false,
        }
    }
    glob[in_glob..].iter().all(|&byte| byte == b'*')
}
