//! The tests, as one program so that they link once.

mod catalyst;
mod cli;
mod corpus;
mod miner;
mod properties;
mod support;
mod swaps;
mod terascale;
