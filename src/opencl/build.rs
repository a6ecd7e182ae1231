//! The one call: build, fetch, patch, reload.

use std::path::PathBuf;

use cl3::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};

use super::binary::{code_for, parse_for};
use super::built::Built;
use super::cache::{self, Cached, Entry, Key};
use super::device::Device;
use super::driver::{Context, Program};
use super::fallback::Fallback;
use super::includes;
use super::route::Route;
use crate::error::{Error, ErrorKind, Result};
use crate::patch::Plan;
use crate::rule::Rules;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What to build and how to patch it. See [the module](super) for an example.
#[derive(Clone, Debug)]
pub struct Build {
    source: Vec<u8>,
    options: String,
    rules: Option<Rules>,
    fallback_options: Option<String>,
    cache: Option<PathBuf>,
    included: Option<Vec<u8>>,
}

/// What came of compiling, as opposed to reading the cache.
struct Compiled {
    built: Built,
    /// Whether another run would go the same way. After a driver's fault it may not.
    is_repeatable: bool,
}

/// Why there is no patched program.
struct PatchFailure {
    error: Error,
    /// What the first options gave, if they built.
    unpatched: Option<Vec<u8>>,
}

impl Build {
    /// A build of OpenCL C source.
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        let source = source.as_ref();
        let source = source.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(source).to_vec();
        Self {
            source,
            options: String::new(),
            rules: None,
            fallback_options: None,
            cache: None,
            included: None,
        }
    }

    /// Sets the options for `clBuildProgram`.
    #[must_use]
    pub fn options(mut self, options: impl Into<String>) -> Self {
        self.options = options.into();
        self
    }

    /// Sets the rules. A refused site always fails the patch, because the kernel would be wrong.
    #[must_use]
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules = Some(rules.allow_partial(false));
        self
    }

    /// Sets the options to build with when the patched program cannot be had. They replace the
    /// others, and must give a kernel with no placeholder: the build fails if they are seen not to.
    #[must_use]
    pub fn fallback_options(mut self, options: impl Into<String>) -> Self {
        self.fallback_options = Some(options.into());
        self
    }

    /// Keeps binaries in a folder, which processes may share. A source that includes files is not
    /// cached unless [`included`](Self::included) is given too.
    #[must_use]
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Adds to the cache's key something that changes whenever an included file does: the file's
    /// contents, or a version.
    #[must_use]
    pub fn included(mut self, contents: impl AsRef<[u8]>) -> Self {
        let contents = contents.as_ref();
        let included = self.included.get_or_insert_default();
        included.extend((contents.len() as u64).to_le_bytes());
        included.extend_from_slice(contents);
        self
    }

    /// Builds for one device of `context`. With rules, the result is patched or is the fallback: a
    /// placeholder kernel is never returned as it was built.
    pub fn run(&self, context: &Context, device: &Device) -> Result<Built> {
        self.check()?;
        let entry = self.cache_entry(device)?;
        if let Some(entry) = &entry
            && let Some(cached) = self.read_cache(entry, device)
        {
            match self.reload(context, device, cached) {
                Ok(built) => return Ok(built),
                Err(error) => {
                    log::warn!("rebuilding, because the cached binary does not load: {error}");
                }
            }
        }
        let compiled = self.compile(context, device)?;
        if let Some(entry) = &entry
            && compiled.is_repeatable
        {
            self.write_cache(entry, device, &compiled.built);
        }
        Ok(compiled.built)
    }

    /// Fails if the source or the options could not work on any device. It needs no driver.
    pub fn check(&self) -> Result<()> {
        if self.source.trim_ascii().is_empty() {
            return Err(Error::new(ErrorKind::EmptySource, "the OpenCL source is empty"));
        }
        // A C string may come with the NUL that ends it.
        let text = self.source.strip_suffix(&[0]).unwrap_or(&self.source);
        if let Some(offset) = memchr::memchr(0, text) {
            let message = "the OpenCL source holds a NUL byte; if it is UTF-16, save it as UTF-8";
            return Err(Error::new(ErrorKind::InvalidArgument, message).at(offset));
        }
        if self.rules.is_some()
            && let Some(fallback_options) = &self.fallback_options
            && fallback_options.split_whitespace().eq(self.options.split_whitespace())
        {
            let message = "the fallback options are the same as the others, so they would give the placeholder kernel unpatched";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }
}

// Compiling and patching.
impl Build {
    fn compile(&self, context: &Context, device: &Device) -> Result<Compiled> {
        let Some(rules) = &self.rules else {
            let built = self.build_unpatched(context, device, &self.options, Route::Plain)?;
            return Ok(Compiled { built, is_repeatable: true });
        };
        match self.build_patched(context, device, rules) {
            Ok(built) => Ok(Compiled { built, is_repeatable: true }),
            Err(failure) => self.fall_back(context, device, failure),
        }
    }

    fn build_unpatched(
        &self,
        context: &Context,
        device: &Device,
        options: &str,
        route: Route,
    ) -> Result<Built> {
        let program = context.compile(device, &self.source, options)?;
        let binary = program.binary(device)?;
        Ok(Built { program, binary, route, report: None, is_from_cache: false })
    }

    fn build_patched(
        &self,
        context: &Context,
        device: &Device,
        rules: &Rules,
    ) -> Result<Built, PatchFailure> {
        let unpatched = match self.build_unpatched(context, device, &self.options, Route::Plain) {
            Ok(built) => built.binary,
            Err(error) => return Err(PatchFailure { error, unpatched: None }),
        };
        match self.patch(context, device, rules, &unpatched) {
            Ok(built) => Ok(built),
            Err(error) => Err(PatchFailure { error, unpatched: Some(unpatched) }),
        }
    }

    fn patch(
        &self,
        context: &Context,
        device: &Device,
        rules: &Rules,
        unpatched: &[u8],
    ) -> Result<Built> {
        let parsed = parse_for(device, unpatched)?;
        let plan = Plan::new(&parsed, rules)?;
        // Even a rule that expects "0.." must have looked, or a placeholder could be left.
        if !plan.searched_any {
            let message = format!("no rule is for the kernels of {}", device.shown());
            return Err(Error::new(ErrorKind::WrongTarget, message));
        }
        let mut binary = Vec::with_capacity(unpatched.len());
        plan.write_to(&mut binary)?;
        let route = Route::Patched { sites: plan.report().rewritten() };
        let program = self.load_patched(context, device, &binary)?;
        log::debug!("{route}");
        let report = Some(plan.report().clone());
        Ok(Built { program, binary, route, report, is_from_cache: false })
    }

    fn load_patched(&self, context: &Context, device: &Device, binary: &[u8]) -> Result<Program> {
        let patched_code = code_for(device, binary)?;
        let program = context.load_unchecked(device, binary, &self.options)?;
        // A driver may compile again from the source or IR in the binary, which would undo the patch.
        let loaded_code = code_for(device, &program.binary(device)?)?;
        if loaded_code != patched_code {
            let message = "the driver replaced the patched code when it loaded the binary";
            return Err(Error::new(ErrorKind::Driver, message));
        }
        Ok(program)
    }

    /// Builds with the fallback options. If there are none, the failure stands.
    fn fall_back(
        &self,
        context: &Context,
        device: &Device,
        failure: PatchFailure,
    ) -> Result<Compiled> {
        let PatchFailure { error, unpatched } = failure;
        let Some(fallback) = self.fallback(device) else { return Err(error) };
        log::debug!("falling back: {error}");
        let route = Route::Fallback { reason: error.to_string() };
        let built = self.build_unpatched(context, device, fallback.options, route)?;
        if let Err(refusal) = fallback.check(unpatched.as_deref(), &built.binary) {
            return Err(Error::new(refusal.kind(), format!("{error}; and {refusal}")));
        }
        Ok(Compiled { built, is_repeatable: error.kind() != ErrorKind::Driver })
    }

    fn fallback<'a>(&'a self, device: &'a Device) -> Option<Fallback<'a>> {
        Some(Fallback {
            device,
            rules: self.rules.as_ref()?,
            first_options: &self.options,
            options: self.fallback_options.as_ref()?,
        })
    }
}

// Using the cache.
impl Build {
    /// `None` if this build is not to be cached.
    fn cache_entry(&self, device: &Device) -> Result<Option<Entry>> {
        let Some(folder) = &self.cache else { return Ok(None) };
        let environment = cache::environment();
        if self.included.is_none() && self.includes_files(&environment) {
            log::warn!(
                "not caching, because the build includes files that the cache's key does not cover; give their contents as included"
            );
            return Ok(None);
        }
        Ok(Some(Entry::new(folder, self.cache_key(device, &environment)?)))
    }

    /// The entries of earlier releases are found only while these parts and their order stay the same.
    fn cache_key(&self, device: &Device, environment: &[String]) -> Result<Key> {
        let platform = device.id.platform()?;
        let mut key = Key::default();
        key.add(cache::KEY_VERSION);
        key.add(platform.info(CL_PLATFORM_NAME)?.text());
        key.add(platform.info(CL_PLATFORM_VERSION)?.text());
        key.add(device.name());
        key.add(device.vendor());
        key.add(device.version());
        key.add(device.driver_version());
        key.add(&self.options);
        let rules = match &self.rules {
            Some(rules) => format!("Some({})", rules.cache_key_text()),
            None => "None".into(),
        };
        key.add(format!("{:?} {rules}", self.fallback_options));
        key.add(&self.source);
        key.add(self.included.as_deref().unwrap_or_default());
        for setting in environment {
            key.add(setting);
        }
        Ok(key)
    }

    fn includes_files(&self, environment: &[String]) -> bool {
        includes::in_source(&self.source)
            || includes::in_options(&self.options)
            || self.fallback_options.as_deref().is_some_and(includes::in_options)
            || environment.iter().any(|setting| includes::in_options(setting))
    }

    /// A fallback that may have the placeholder counts only if it was compared with the first build.
    fn read_cache(&self, entry: &Entry, device: &Device) -> Option<Cached> {
        if let Some(cached) = entry.read()
            && !self.is_suspect_fallback(device, &cached.route, &cached.binary)
        {
            return Some(cached);
        }
        entry.of_compared_fallback().read()
    }

    fn write_cache(&self, entry: &Entry, device: &Device, built: &Built) {
        if self.is_suspect_fallback(device, &built.route, &built.binary) {
            entry.of_compared_fallback().write(&built.route, &built.binary);
        } else {
            entry.write(&built.route, &built.binary);
        }
    }

    fn is_suspect_fallback(&self, device: &Device, route: &Route, binary: &[u8]) -> bool {
        matches!(route, Route::Fallback { .. })
            && self.fallback(device).is_some_and(|fallback| fallback.is_suspect(binary))
    }

    fn reload(&self, context: &Context, device: &Device, cached: Cached) -> Result<Built> {
        let Cached { route, binary } = cached;
        let program = match route {
            Route::Patched { .. } => self.load_patched(context, device, &binary)?,
            Route::Plain => load_unpatched(context, device, &binary, &self.options)?,
            Route::Fallback { .. } => {
                let options = self.fallback_options.as_ref().unwrap_or(&self.options);
                load_unpatched(context, device, &binary, options)?
            }
        };
        Ok(Built { program, binary, route, report: None, is_from_cache: true })
    }
}

fn load_unpatched(
    context: &Context,
    device: &Device,
    binary: &[u8],
    options: &str,
) -> Result<Program> {
    // Another vendor's binary has only the cache's key and checksum to vouch for it.
    if let Err(error) = parse_for(device, binary)
        && !matches!(error.kind(), ErrorKind::NoGpuCode | ErrorKind::CpuBuild)
    {
        return Err(error);
    }
    context.load_unchecked(device, binary, options)
}
