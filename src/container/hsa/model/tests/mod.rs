//! The model is given code as the rewriter would give it, and its result is compared with what LLVM makes
//! of the same edit in the source.

mod debugging;
mod edit;
mod fixtures;
mod layout;
#[cfg(feature = "metadata")]
mod registers;
mod tools;
