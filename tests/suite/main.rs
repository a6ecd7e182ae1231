//! The tests, as one program so that they link once.

mod adapter;
mod assembly;
mod bundles;
mod catalyst;
mod cli;
mod clover;
mod code_objects;
mod corpus;
mod drivers;
mod generated_code;
#[cfg(target_os = "linux")]
mod hardship;
mod hosts;
mod libraries;
mod miner;
mod porting;
mod properties;
mod real_code;
mod rules;
mod safety;
mod support;
mod swaps;
mod terascale;
