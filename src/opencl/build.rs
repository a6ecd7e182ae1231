//! The one call: build, fetch, patch, reload.

use std::fmt::{self, Display};
use std::path::PathBuf;

use cl3::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};

use super::cache::{self, Entry};
use super::fallback::Fallback;
use super::load::{code_of, parse_for};
use super::{Context, Device, Program, includes};
use crate::error::{Error, ErrorKind, Result};
use crate::patch::{Plan, Report};
use crate::rule::Rules;
use crate::text::counted;

/// Which way a [`Build`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// There were no rules, so the program is as the driver built it.
    Plain,
    /// The rules were applied.
    #[non_exhaustive]
    Patched {
        /// How many sites were rewritten.
        sites: usize,
    },
    /// The source was built with the fallback options, and is not patched.
    #[non_exhaustive]
    Fallback {
        /// Why the patched program could not be had.
        reason: String,
    },
}

impl Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain => f.write_str("built, with no rules to apply"),
            Self::Patched { sites } => {
                write!(f, "patched at {}, and reloaded", counted(*sites, "site"))
            }
            Self::Fallback { reason } => {
                write!(f, "built with the fallback options, because: {reason}")
            }
        }
    }
}

/// A program that is built for its device, and ready for `clCreateKernel`.
#[derive(Debug)]
pub struct Built {
    program: Program,
    binary: Vec<u8>,
    route: Route,
    report: Option<Report>,
    is_from_cache: bool,
}

impl Built {
    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The program, to keep.
    pub fn into_program(self) -> Program {
        self.program
    }

    /// The program's binary, with the patch if there was one.
    pub fn binary(&self) -> &[u8] {
        &self.binary
    }

    /// Which way the build went, and why.
    pub fn route(&self) -> &Route {
        &self.route
    }

    /// Every site, if the program was patched just now.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// Whether the binary came from the cache, so that nothing was compiled.
    pub fn is_from_cache(&self) -> bool {
        self.is_from_cache
    }
}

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

impl Build {
    /// A build of OpenCL C source.
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        let source = source.as_ref();
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source).to_vec();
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
        self.included
            .get_or_insert_default()
            .extend((contents.len() as u64).to_le_bytes().iter().chain(contents));
        self
    }

    /// Builds for one device of `context`. With rules, the result is patched or is the fallback: a
    /// placeholder kernel is never returned as it was built.
    pub fn run(&self, context: &Context, device: &Device) -> Result<Built> {
        self.check()?;
        let entry = self.cache_entry(device)?;
        if let Some((route, binary)) = entry.as_ref().and_then(|entry| self.cached(entry, device)) {
            match self.reload(context, device, route, binary) {
                Ok(built) => return Ok(built),
                Err(error) => {
                    log::warn!("rebuilding, because the cached binary does not load: {error}")
                }
            }
        }
        let (built, would_recur) = match &self.rules {
            None => (self.build_plain(context, device, &self.options, Route::Plain)?, true),
            Some(rules) => self.build_patched_or_fallback(context, device, rules)?,
        };
        if let Some(entry) = entry
            && would_recur
        {
            let is_suspect = self.is_suspect(device, &built.route, &built.binary);
            let entry = if is_suspect { entry.of_compared_fallback() } else { entry };
            entry.write(&built.route, &built.binary);
        }
        Ok(built)
    }

    /// A fallback that may have the placeholder counts only if it was compared with the first build.
    fn cached(&self, entry: &Entry, device: &Device) -> Option<(Route, Vec<u8>)> {
        match entry.read() {
            Some((route, binary)) if !self.is_suspect(device, &route, &binary) => {
                Some((route, binary))
            }
            _ => entry.of_compared_fallback().read(),
        }
    }

    fn is_suspect(&self, device: &Device, route: &Route, binary: &[u8]) -> bool {
        matches!(route, Route::Fallback { .. })
            && self.fallback(device).is_some_and(|fallback| fallback.is_suspect(binary))
    }

    fn fallback<'a>(&'a self, device: &'a Device) -> Option<Fallback<'a>> {
        Some(Fallback {
            device,
            rules: self.rules.as_ref()?,
            first_options: &self.options,
            options: self.fallback_options.as_ref()?,
        })
    }

    /// Also says whether another run would go the same way, which a driver's fault may not.
    fn build_patched_or_fallback(
        &self,
        context: &Context,
        device: &Device,
        rules: &Rules,
    ) -> Result<(Built, bool)> {
        let compiled = context.compile(device, &self.source, &self.options);
        let (first, error) = match compiled.and_then(|program| program.binary(device)) {
            Ok(first) => match self.patch(context, device, rules, &first) {
                Ok(built) => return Ok((built, true)),
                Err(error) => (Some(first), error),
            },
            Err(error) => (None, error),
        };
        let Some(fallback) = self.fallback(device) else { return Err(error) };
        log::debug!("falling back: {error}");
        let route = Route::Fallback { reason: error.to_string() };
        let built = self.build_plain(context, device, fallback.options, route)?;
        fallback
            .check(first.as_deref(), &built.binary)
            .map_err(|refusal| Error::new(refusal.kind(), format!("{error}; and {refusal}")))?;
        Ok((built, error.kind() != ErrorKind::Driver))
    }

    /// Fails if the source or the options could not work on any device. It needs no driver.
    pub fn check(&self) -> Result<()> {
        if self.source.trim_ascii().is_empty() {
            return Err(Error::new(ErrorKind::EmptySource, "the OpenCL source is empty"));
        }
        if let Some(at) = memchr::memchr(0, self.source.strip_suffix(&[0]).unwrap_or(&self.source))
        {
            let message = "the OpenCL source holds a NUL byte; if it is UTF-16, save it as UTF-8";
            return Err(Error::new(ErrorKind::InvalidArgument, message).at(at));
        }
        let repeats =
            |options: &String| options.split_whitespace().eq(self.options.split_whitespace());
        if self.rules.is_some() && self.fallback_options.as_ref().is_some_and(repeats) {
            let message = "the fallback options are the same as the others, so they would give the placeholder kernel unpatched";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }

    fn build_plain(
        &self,
        context: &Context,
        device: &Device,
        options: &str,
        route: Route,
    ) -> Result<Built> {
        let program = context.compile(device, &self.source, options)?;
        Ok(Built {
            binary: program.binary(device)?,
            program,
            route,
            report: None,
            is_from_cache: false,
        })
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
        Ok(Built {
            program,
            binary,
            route,
            report: Some(plan.report().clone()),
            is_from_cache: false,
        })
    }

    fn load_patched(&self, context: &Context, device: &Device, binary: &[u8]) -> Result<Program> {
        let patched = code_of(&parse_for(device, binary)?)?;
        let program = context.load_unchecked(device, binary, &self.options)?;
        // A driver may compile again from the source or IR in the binary, which would undo the patch.
        if code_of(&parse_for(device, &program.binary(device)?)?)? != patched {
            return Err(Error::new(
                ErrorKind::Driver,
                "the driver replaced the patched code when it loaded the binary",
            ));
        }
        Ok(program)
    }

    fn reload(
        &self,
        context: &Context,
        device: &Device,
        route: Route,
        binary: Vec<u8>,
    ) -> Result<Built> {
        let program = if let Route::Patched { .. } = route {
            self.load_patched(context, device, &binary)?
        } else {
            // Another vendor's binary has only the cache's key and checksum to vouch for it.
            match parse_for(device, &binary) {
                Err(error)
                    if !matches!(error.kind(), ErrorKind::NoGpuCode | ErrorKind::CpuBuild) =>
                {
                    return Err(error);
                }
                _ => {}
            }
            let options = match &self.fallback_options {
                Some(fallback) if route != Route::Plain => fallback,
                _ => &self.options,
            };
            context.load_unchecked(device, &binary, options)?
        };
        Ok(Built { program, binary, route, report: None, is_from_cache: true })
    }

    fn cache_entry(&self, device: &Device) -> Result<Option<Entry>> {
        let Some(folder) = &self.cache else { return Ok(None) };
        let environment = cache::environment();
        if self.included.is_none() && self.includes_files(&environment) {
            log::warn!(
                "not caching, because the build includes files that the cache's key does not cover; give their contents as included"
            );
            return Ok(None);
        }
        let platform = device.id.platform()?;
        let description = [
            cache::KEY_VERSION,
            &platform.info(CL_PLATFORM_NAME)?.text(),
            &platform.info(CL_PLATFORM_VERSION)?.text(),
            device.name(),
            device.vendor(),
            device.version(),
            device.driver_version(),
            &self.options,
            &format!("{:?} {:?}", self.fallback_options, self.rules),
        ]
        .map(|text| text.as_bytes().to_vec());
        let included = self.included.as_deref().unwrap_or_default();
        let parts = description.iter().map(Vec::as_slice).chain([&self.source, included]);
        Ok(Some(Entry::new(folder, parts.chain(environment.iter().map(String::as_bytes)))))
    }

    fn includes_files(&self, environment: &[String]) -> bool {
        let mut options = self.fallback_options.iter().chain([&self.options]).chain(environment);
        includes::in_source(&self.source) || options.any(|options| includes::in_options(options))
    }
}
