//! The tests, as one program so that they link once.

mod adapter;
mod catalyst;
mod cli;
mod clover;
mod corpus;
mod drivers;
mod miner;
mod properties;
mod support;
mod swaps;
mod terascale;
