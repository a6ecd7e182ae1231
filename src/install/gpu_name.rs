//! The GPU in the name of a file or a folder, as in `Kernels.so-000-gfx90a-xnack+.hsaco`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::target::{Feature, Gpu, Trait};

const PREFIX: &str = "gfx";

/// The place in a text that names a GPU.
#[derive(Clone, Debug)]
pub(super) struct GpuName {
    /// The name alone.
    pub name: Range<usize>,
    /// `None` if it is newer than this release, or stands for a family as `gfx110X` does.
    pub gpu: Option<Gpu>,
    /// The features that follow it, each with its separator.
    features: Vec<(Trait, Range<usize>)>,
    pub xnack: Feature,
}

impl GpuName {
    /// The last in `text`. It is a word of its own, in any letter case.
    pub fn find(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        for (start, _) in text.rmatch_indices(PREFIX) {
            let starts_word = !text[..start].ends_with(is_in_word);
            if starts_word && text[start + PREFIX.len()..].starts_with(|c: char| c.is_ascii_digit())
            {
                return Some(Self::at(&text, start));
            }
        }
        None
    }

    fn at(text: &str, start: usize) -> Self {
        let rest = &text[start..];
        let mut length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
        let mut gpu = None;
        // The names of generic targets have hyphens.
        for known in Gpu::all() {
            let name = known.name().unwrap_or_default();
            if rest.strip_prefix(name).is_some_and(|after| !after.starts_with(is_in_word)) {
                length = name.len();
                gpu = Some(known);
            }
        }
        let mut found =
            Self { name: start..start + length, gpu, features: Vec::new(), xnack: Feature::Any };
        found.add_feature(text, Trait::Sramecc, "sramecc");
        found.xnack = found.add_feature(text, Trait::Xnack, "xnack");
        found
    }

    /// Adds the feature if `text` goes on with it, and gives its setting.
    fn add_feature(&mut self, text: &str, feature: Trait, word: &str) -> Feature {
        let start = self.end();
        let Some(rest) = text[start..].strip_prefix([':', '-', '_']) else { return Feature::Any };
        let setting = match rest.strip_prefix(word).and_then(|after| after.chars().next()) {
            Some('+') => Feature::On,
            Some('-') => Feature::Off,
            _ => return Feature::Any,
        };
        self.features.push((feature, start..start + word.len() + 2));
        setting
    }

    /// Where it ends, with its features.
    fn end(&self) -> usize {
        self.features.last().map_or(self.name.end, |(_, place)| place.end)
    }

    /// Whether it is all of `text`.
    pub fn is_all_of(&self, text: &str) -> bool {
        self.name.start == 0 && self.end() == text.len()
    }

    /// `text` with `*` in its place.
    pub fn blanked(&self, text: &str) -> String {
        format!("{}*{}", &text[..self.name.start], &text[self.end()..])
    }

    /// `text` with `gpu` in its place. The features that `gpu` lacks are left out.
    pub fn replaced(&self, text: &str, gpu: Gpu) -> String {
        let mut new = format!("{}{gpu}", &text[..self.name.start]);
        for (feature, place) in &self.features {
            if gpu.has(*feature) {
                new += &text[place.clone()];
            }
        }
        new + &text[self.end()..]
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric()
}

/// Whether the last component of a path is a GPU's name and nothing else.
pub(super) fn is_gpu_folder(path: &Path) -> bool {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return false };
    GpuName::find(name).is_some_and(|found| found.is_all_of(name))
}

/// The path with `gpu` in its last component, if that names one.
pub(super) fn with_gpu(path: &Path, gpu: Gpu) -> PathBuf {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return path.into() };
    match GpuName::find(name) {
        Some(found) => path.with_file_name(found.replaced(name, gpu)),
        None => path.into(),
    }
}

/// The new name of a link to a file whose name goes from `old` to `new`. It changes if it has the same GPU.
pub(super) fn named_like(link: &Path, old: &Path, new: &Path) -> PathBuf {
    let gpu_of = |path| NamedFor::of(path).and_then(|named| named.gpu);
    match gpu_of(new) {
        Some(gpu) if gpu_of(link) == gpu_of(old) && gpu_of(old) != Some(gpu) => with_gpu(link, gpu),
        _ => link.to_owned(),
    }
}

/// What a path says of the GPU that its file is for.
#[derive(Clone, Debug)]
pub(super) struct NamedFor {
    /// The name in lower case, without its features.
    pub name: String,
    pub gpu: Option<Gpu>,
    pub xnack: Feature,
}

impl NamedFor {
    /// By the last component that names a GPU.
    pub fn of(path: &Path) -> Option<Self> {
        for component in path.iter().rev().filter_map(|component| component.to_str()) {
            if let Some(found) = GpuName::find(component) {
                let name = component[found.name].to_ascii_lowercase();
                return Some(Self { name, gpu: found.gpu, xnack: found.xnack });
            }
        }
        None
    }
}

/// What the paths of a set have in common. A folder that has a GPU's name and nothing else stands for all
/// that is in it, since such folders need not have the same files.
pub(super) fn pattern_of(path: &Path) -> PathBuf {
    let mut pattern = PathBuf::new();
    for component in path {
        let Some(text) = component.to_str() else {
            pattern.push(component);
            continue;
        };
        match GpuName::find(text) {
            Some(found) if found.is_all_of(text) => return pattern.join("*"),
            Some(found) => pattern.push(found.blanked(text)),
            None => pattern.push(text),
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(name: &str, gpu: &str) -> String {
        with_gpu(Path::new(name), gpu.parse().unwrap()).to_str().unwrap().to_owned()
    }

    #[test]
    fn a_name_is_a_whole_word_and_keeps_the_features_of_the_new_gpu() {
        assert_eq!(renamed("a/K-gfx90a-xnack+.hsaco", "gfx90c"), "a/K-gfx90c-xnack+.hsaco");
        assert_eq!(renamed("K-gfx1010-xnack-.hsaco", "gfx1030"), "K-gfx1030.hsaco");
        assert_eq!(renamed("b_gfx906:sramecc+:xnack-.k", "gfx900"), "b_gfx900:xnack-.k");
        assert_eq!(renamed("x_GFX10-3-generic.dat", "gfx1036"), "x_gfx1036.dat");
        assert_eq!(renamed("libgfx1030.so", "gfx1031"), "libgfx1030.so");
        assert_eq!(renamed("gfx1030/gfxutil.so", "gfx1031"), "gfx1030/gfxutil.so");
        assert_eq!(GpuName::find("gfx90a68.kdb").unwrap().gpu, None);
    }

    #[test]
    fn the_paths_of_a_set_share_a_pattern() {
        let pattern = |path: &str| pattern_of(Path::new(path));
        assert_eq!(pattern("lib/k_gfx90a-xnack-.co"), Path::new("lib/k_*.co"));
        assert_eq!(pattern("hsa/gfx942/fmha/a.co"), Path::new("hsa/*"));
        assert_eq!(pattern("sdk_gfx110X/é.so"), Path::new("sdk_*/é.so"));
    }
}
