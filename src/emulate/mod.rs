//! Runs compute kernels for gfx801 to gfx1201 on the CPU.
//!
//! ```
//! use amdpatch::Program;
//! use amdpatch::emulate::{Argument, Launch};
//!
//! # let bytes = std::fs::read("fixtures/hsa/saxpy-gfx1030.co")?;
//! let program = Program::parse(&bytes)?;
//! let object = program.objects().next().unwrap()?;
//! let saxpy = object.kernels()?.next().unwrap();
//!
//! let x = [1.5_f32; 100].map(f32::to_le_bytes);
//! let mut y = [10.0_f32; 100].map(f32::to_le_bytes);
//! Launch::new(saxpy, [100, 1, 1], [64, 1, 1]).run(&mut [
//!     Argument::Value(&2.0_f32.to_le_bytes()),
//!     Argument::Input(x.as_flattened()),
//!     Argument::Buffer(y.as_flattened_mut()),
//! ])?;
//! assert_eq!(y.map(f32::from_le_bytes), [13.0; 100]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It is strict: what a GPU would get silently wrong, such as a value that is used before its wait, is a
//! [`Fault`]. A kernel reaches only the buffers that it is given, and after a fault they are as they were.

// Each row uses only the rows above it.
//
// | Modules | Their job |
// |---|---|
// | `fault`, `junk`, `float/` | Faults; the values of what was never set; floats of every size |
// | `registers`, `batch`, `in_flight`, `memory/` | The state of a wave, and of memory |
// | `wave` | What an instruction can reach |
// | `ops/` | What each operation does |
// | `step` | One instruction, with its checks |
// | `image`, `code`, `dispatch` | The loaded code object; the state that waves start in |
// | `trace`, `group`, `schedule` | Running a work-group; running all of them |
// | `arguments`, `launch` | The public interface |
// | `trial/` | Running two sequences of instructions on the same made-up values |

mod arguments;
mod batch;
mod code;
mod dispatch;
mod fault;
mod float;
mod group;
mod image;
mod in_flight;
mod junk;
mod launch;
mod memory;
mod ops;
mod registers;
mod schedule;
mod step;
mod trace;
pub(crate) mod trial;
mod wave;

pub use arguments::Argument;
pub use fault::{Fault, FaultKind, RunError, WaveId};
pub use launch::{Launch, Mapping};
pub use schedule::Summary;
pub use step::can_run;
pub use trace::Executed;
