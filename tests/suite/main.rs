//! The tests, as one program so that they link once.

mod adapter;
mod bundles;
mod catalyst;
mod cli;
mod clover;
mod code_objects;
mod corpus;
mod drivers;
mod hosts;
mod libraries;
mod miner;
mod properties;
mod support;
mod swaps;
mod terascale;
