//! What the emitter promises of its output.
