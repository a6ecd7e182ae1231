//! Opens a file that holds AMD GPU machine code, finds each kernel from the file's own tables,
//! rewrites instructions, and writes the same kind of file back. It needs no LLVM, ROCm or GPU.
//!
//! ```text
//! bytes -> container -> isa -> graph -> analysis -> rewrite -> container -> bytes
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Patch in one call | [`patch()`] with [`Rules`] |
//! | See the sites first | [`Plan`] and its [`Report`] |
//! | Insert or replace instructions that you compute | [`Pass`] and its [`Editor`] |
//! | Find instructions, or compare two files | [`Pattern::search`], [`diff()`] or [`Diff`] |
//! | Count instructions, or reckon occupancy | [`InstructionCounter`], [`Kernel::occupancy`] |
//! | Find and mend hazards, missing waits and errata | [`Lint`] |
//! | Run a kernel on the CPU | `emulate::Launch` |
//! | Check code against another GPU, or move it there | [`Port`] |
//! | Print a kernel as assembly, or replace one | [`Workbench`] |
//! | Put an object back, or drop GPUs | [`replace()`], [`prune()`] |
//! | Do those for a whole folder or wheel | `install::Install` |
//! | Build, patch and reload on an OpenCL device | `opencl::Build` |
//! | Follow a function's jumps, or see which registers are in use | [`Function`], [`Liveness`] |
//! | Make or change one instruction | [`Instruction::new`], from an [`Op`], [`Operand`]s and [`Modifier`]s |
//! | Read a file | [`Program`], which yields [`Object`]s, [`Kernel`]s and [`Instruction`]s |
//!
//! ```
//! # let mut binary = std::fs::read("fixtures/catalyst/sha256-cayman.unpatched.bin")?;
//! let report = amdpatch::patch(&mut binary, &amdpatch::Rules::bfi_int())?;
//! println!("{} sites", report.rewritten());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A wrong patch does not crash, it computes wrong values. So a patch makes every change that was
//! asked for, or it changes nothing and the [`Error`] says what stopped it.

#![warn(missing_docs)]
#![warn(clippy::print_stdout, clippy::print_stderr, clippy::exit)]
#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod analysis;
mod assembly;
mod container;
mod diff;
#[cfg(feature = "emulator")]
pub mod emulate;
mod error;
mod graph;
#[cfg(feature = "install")]
pub mod install;
mod isa;
mod limits;
mod lint;
mod lower;
#[cfg(feature = "opencl")]
#[allow(unsafe_code)]
pub mod opencl;
mod other_code;
mod parallel;
mod patch;
mod port;
mod position;
mod program;
mod rewrite;
mod rule;
mod selection;
mod target;
mod text;

pub use analysis::{Live, Liveness};
pub use assembly::{Replaced, ReplacedKernel, Workbench};
pub use container::{Compression, Format, Resources, may_hold_gpu_code};
pub use diff::{Context, Diff, Difference, Place, Reach, Redirection, Setting, diff};
pub use error::{Error, ErrorKind, Remedy, Result};
pub use graph::{Block, Destination, Function, Opacity, Reference};
pub use isa::{
    AluModifier, Channel, ChannelSelect, Channels, Class, Counter, Effects, Flow, Half, IndexMode,
    Instruction, Instructions, Labels, Modifier, Op, Operand, Printer, Register, RegisterFile,
    Role, Slot, SourceModifiers, Value, Wait, modifier,
};
pub use limits::Limits;
pub use lint::{Finding, FindingKind, Lint, LintReport, Unchecked};
pub use other_code::OtherCode;
pub use patch::{Editor, Growth, Matches, Pass, Plan, Report, Site, Tally, Verification, patch};
pub use port::{Assessment, Cost, KernelVerdict, Port, Pruned, Reason, Verdict, prune, replace};
pub use position::{Address, FileOffset};
pub use program::{
    Bundle, Category, InstructionCounter, InstructionCounts, Kernel, KernelOccupancy, LaunchShape,
    Object, OccupancyLimit, Program, ReadOptions, Rewritten,
};
pub use rewrite::{DroppedSection, Occupancy};
pub use rule::{Count, Pattern, Rule, Rules};
pub use selection::Selection;
pub use target::{Family, Feature, Gpu, Target, TargetFilter, WaveSize};
pub use text::Text;

/// The README's examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/gcn.md")]
struct GcnPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/graphs.md")]
struct GraphsPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/growing.md")]
struct GrowingPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/hazards.md")]
struct HazardsPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/comparing.md")]
struct ComparingPage;

#[cfg(all(doctest, feature = "metadata"))]
#[doc = include_str!("../docs/workbench.md")]
struct WorkbenchPage;

#[cfg(all(doctest, feature = "emulator"))]
#[doc = include_str!("../docs/running.md")]
struct RunningPage;

#[cfg(all(doctest, feature = "install"))]
#[doc = include_str!("../docs/installs.md")]
struct InstallsPage;

#[cfg(all(doctest, feature = "opencl"))]
#[doc = include_str!("../docs/opencl.md")]
struct OpenclPage;
