//! The tests, as one program so that they link once.

mod adapter;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod against_cpu;
mod aligning;
mod archives;
mod assembly;
mod bundles;
mod catalyst;
mod checker;
mod cli;
mod clover;
mod code_objects;
mod corpus;
mod dependencies;
mod differences;
mod drivers;
mod edited_source;
mod effects;
mod effects_against_llvm;
#[cfg(target_os = "linux")]
mod faults;
mod finishing;
mod folders;
mod formats;
mod functions;
mod generated_code;
mod graphs;
mod growing_code;
mod growing_counts;
mod growing_data;
mod growing_hosts;
mod growing_padding;
mod growing_windows_hosts;
mod grown_code_runs;
#[cfg(target_os = "linux")]
mod hardship;
mod hazards_against_llvm;
#[cfg(target_os = "linux")]
mod hip_host;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod hipblaslt;
mod hosts;
#[cfg(unix)]
mod installs;
mod jumps;
mod keeping_labels;
mod keeping_sources;
mod kpack;
mod layers;
mod libraries;
mod lifting;
mod linted_libraries;
mod linting;
mod listings;
mod liveness;
#[cfg(target_os = "linux")]
mod llama_cpp;
mod llvm;
mod lowering;
mod machine_ir;
#[cfg(target_os = "linux")]
mod made_up_launches;
#[cfg(unix)]
mod manual;
mod marking;
mod mending;
mod messages;
mod miner;
mod modelled;
mod not_growing;
mod openmp;
mod operations;
mod pal;
mod passes;
mod porting;
mod properties;
mod random;
mod random_insertions;
mod real_code;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod real_installs;
mod rebuilding;
mod relaxing;
mod released;
mod replacing;
mod resources;
#[cfg(target_os = "linux")]
mod rocblas;
mod rule_examples;
mod rule_syntax;
mod rules;
mod running;
mod safety;
mod same_paths;
mod shrinking;
mod statistics;
mod support;
mod survey;
mod swaps;
mod temporaries;
mod tensile;
mod terascale;
mod terascale_operands;
#[cfg(target_os = "linux")]
mod translated_libraries;
mod typed;
mod unlisted_code;
mod verdicts;
mod verifying;
mod wheels;
mod workbench;
#[cfg(target_os = "linux")]
mod writing;
