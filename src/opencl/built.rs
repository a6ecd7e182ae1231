//! The result of a build.

use super::driver::Program;
use super::route::Route;
use crate::patch::Report;

/// A program that is built for its device, and ready for `clCreateKernel`.
#[derive(Debug)]
pub struct Built {
    pub(super) program: Program,
    pub(super) binary: Vec<u8>,
    pub(super) route: Route,
    pub(super) report: Option<Report>,
    pub(super) is_from_cache: bool,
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
