//! The tests, as one program so that they link once.

mod adapter;
mod archives;
mod assembly;
mod bundles;
mod catalyst;
mod cli;
mod clover;
mod code_objects;
mod corpus;
mod dependencies;
mod differences;
mod drivers;
mod effects;
mod effects_against_llvm;
#[cfg(target_os = "linux")]
mod finishing;
mod folders;
mod formats;
mod functions;
mod generated_code;
mod graphs;
mod growing_hosts;
mod growing_windows_hosts;
#[cfg(target_os = "linux")]
mod hardship;
mod hosts;
mod jumps;
mod keeping_sources;
mod layers;
mod libraries;
mod lifting;
mod liveness;
mod llvm;
mod messages;
mod miner;
mod operations;
mod pal;
mod porting;
mod properties;
mod real_code;
mod rebuilding;
mod released;
mod replacing;
mod resources;
mod rules;
mod safety;
mod shrinking;
mod support;
mod survey;
mod swaps;
mod terascale;
mod terascale_operands;
mod typed;
mod verdicts;
#[cfg(target_os = "linux")]
mod writing;
