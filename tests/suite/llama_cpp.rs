//! Real llama.cpp on the emulator. Its `test-backend-ops` compares each operation of the HIP back
//! end with the CPU back end, on fresh random inputs.
//!
//! A line of a selection names an operation and some of its parameters:
//!
//! ```text
//! MUL_MAT type_a=q4_0|q8_0 n=1|9 k=256
//! ```
//!
//! It stands for each combination of the alternatives, here four. Each combination selects the
//! first supported case that agrees with it, so llama.cpp can add cases and parameters freely.
//! Some cases are huge, so name a size where there is a choice.

use crate::hip_host::{Failures, Host, Job, packaged_program, versions};
use crate::support::Sandbox;

pub const QUICK: &str = include_str!("../hip/llama-quick.txt");
pub const WIDE: &str = include_str!("../hip/llama-wide.txt");

#[derive(PartialEq)]
struct Case {
    operation: String,
    /// Such as `type=f32,ne=[64,5,4,3]`.
    parameters: String,
}

impl Case {
    fn name(&self) -> String {
        format!("{}({})", self.operation, self.parameters)
    }

    fn agrees_with(&self, operation: &str, settings: &[String]) -> bool {
        if self.operation != operation {
            return false;
        }
        let parameters = format!(",{},", self.parameters);
        settings.iter().all(|setting| parameters.contains(&format!(",{setting},")))
    }
}

/// Runs `test-backend-ops`, and returns the cases that it reports as supported. It succeeds only if
/// they all pass.
fn backend_ops(host: &Host, job: &Job<'_>, arguments: &[&str]) -> Result<Vec<Case>, String> {
    // ggml looks for back ends in the working directory.
    for name in ["libggml-hip.so", "libggml-cpu-x64.so"] {
        job.link(name, &host.library_file(name));
    }
    let mut command = job.loader();
    // ggml would pass over a back end that cannot load. The loader says what it lacks.
    command.args(["--preload", "./libggml-hip.so"]);
    command.arg(packaged_program("test-backend-ops")).args(arguments);
    command.args(["-b", "ROCm0", "--output", "csv"]);
    command.env("GGML_CUDA_DISABLE_GRAPHS", "1").env("GGML_NO_BACKTRACE", "1");
    supported_cases(&job.run(&mut command)?)
}

fn supported_cases(csv: &str) -> Result<Vec<Case>, String> {
    let mut rows = csv.lines().map(fields);
    let header = rows.next().unwrap_or_default();
    let operation = column(&header, "op_name")?;
    let parameters = column(&header, "op_params")?;
    let supported = column(&header, "supported")?;
    let mut cases = Vec::new();
    for row in rows {
        if row.len() == header.len() && row[supported] == "1" {
            cases.push(Case {
                operation: row[operation].to_owned(),
                parameters: row[parameters].to_owned(),
            });
        }
    }
    Ok(cases)
}

/// Each is in quotes, and may be empty.
fn fields(line: &str) -> Vec<&str> {
    line.split('"').skip(1).step_by(2).collect()
}

fn column(header: &[&str], name: &str) -> Result<usize, String> {
    let position = header.iter().position(|field| *field == name);
    position.ok_or(format!("the output has changed: there is no column {name} in {header:?}"))
}

/// `a=1|2` and `b=3` give `a=1 b=3` and `a=2 b=3`.
fn combinations<'a>(words: impl Iterator<Item = &'a str>) -> Vec<Vec<String>> {
    let mut all = vec![Vec::new()];
    for word in words {
        let (name, values) = word.split_once('=').unwrap();
        for earlier in std::mem::take(&mut all) {
            for value in values.split('|') {
                let mut settings = earlier.clone();
                settings.push(format!("{name}={value}"));
                all.push(settings);
            }
        }
    }
    all
}

fn select<'a>(line: &str, offered: &'a [Case]) -> Result<Vec<&'a Case>, String> {
    let mut words = line.split_whitespace();
    let operations = words.next().unwrap();
    let combinations = combinations(words);
    let mut selected = Vec::new();
    for operation in operations.split('|') {
        for settings in &combinations {
            let Some(case) = offered.iter().find(|case| case.agrees_with(operation, settings))
            else {
                let wanted = format!("{operation} {}", settings.join(" "));
                return Err(format!("this llama.cpp has no case `{wanted}`: change the selection"));
            };
            selected.push(case);
        }
    }
    Ok(selected)
}

fn check_line(host: &Host, job: &Job<'_>, line: &str, offered: &[Case]) -> Result<(), String> {
    let selected = select(line, offered)?;
    let names: Vec<_> = selected.iter().map(|case| case.name()).collect();
    let passed = backend_ops(host, job, &["test", "-o", &names.join(",")])?;
    // The program also succeeds when it runs nothing.
    if let Some(case) = selected.iter().find(|case| !passed.contains(case)) {
        return Err(format!("{} did not run", case.name()));
    }
    job.expect_launches(selected.len())
}

fn offered_cases(host: &Host) -> Vec<Case> {
    let job = Job::new(host);
    backend_ops(host, &job, &["support"]).unwrap_or_else(|problem| {
        panic!("test-backend-ops cannot list its cases: {problem}{}", versions())
    })
}

/// Each line runs in a process of its own, so that a fault in one leaves the others to run.
#[track_caller]
pub fn check_llama(host: &Host, selection: &str) {
    let offered = offered_cases(host);
    let mut failures = Failures::default();
    for line in selection.lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let job = Job::new(host);
        if let Err(problem) = check_line(host, &job, line, &offered) {
            failures.add(line, &problem, job);
        }
    }
    failures.assert_none();
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn operations_match_the_cpu_on_gfx906() {
    check_llama(&Host::new("gfx906"), QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn operations_match_the_cpu_on_gfx90a() {
    check_llama(&Host::new("gfx90a"), QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn operations_match_the_cpu_on_gfx1030() {
    check_llama(&Host::new("gfx1030"), QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn operations_match_the_cpu_on_gfx1100() {
    check_llama(&Host::new("gfx1100"), QUICK);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_operations_match_the_cpu_on_gfx906() {
    check_llama(&Host::new("gfx906"), WIDE);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_operations_match_the_cpu_on_gfx90a() {
    check_llama(&Host::new("gfx90a"), WIDE);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_operations_match_the_cpu_on_gfx1030() {
    check_llama(&Host::new("gfx1030"), WIDE);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_operations_match_the_cpu_on_gfx1100() {
    check_llama(&Host::new("gfx1100"), WIDE);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn a_pruned_and_retargeted_library_runs_on_its_new_gpu() {
    let mut host = Host::new("gfx1032");
    // ggml shapes its launches by the name, and they must suit the code.
    host.reported_gpu = "gfx1030".to_owned();
    let selection = "MUL_MAT type_a=q4_0 m=16 n=1|9 k=256";
    let offered = offered_cases(&host);
    let problem = check_line(&host, &Job::new(&host), selection, &offered).unwrap_err();
    assert!(problem.contains("the library has no gfx1032 code"), "{problem}");

    let sandbox = Sandbox::with(&[]);
    let original = host.library_file("libggml-hip.so");
    sandbox.run(&format!("prune '{}' --keep gfx1030 -o pruned", original.display())).ok();
    sandbox.run("retarget pruned --to gfx1032 -o libggml-hip.so").ok();
    host.library_folders.insert(0, sandbox.path().to_owned());
    check_llama(&host, selection);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn a_command_that_runs_nothing_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = Host::new("gfx1030");
    host.replace_run(folder.path(), "echo {}");
    let offered = offered_cases(&host);
    let problem = check_line(&host, &Job::new(&host), "RMS_NORM", &offered).unwrap_err();
    assert!(problem.contains("test failed"), "{problem}");
}

#[test]
fn a_selection_survives_new_parameters_but_not_a_lost_case() {
    let offered = supported_cases(
        r#""op_name","op_params","supported"
           "ADD","ne=[1,2],nn=1,n=10","1"
           "ADD","n=1,new=0","0"
           "ADD","n=1,new=1","1"
           "ADD","n=1,new=2","1""#,
    )
    .unwrap();
    let selected = select("ADD n=1|10", &offered).unwrap();
    let names: Vec<_> = selected.iter().map(|case| case.name()).collect();
    assert_eq!(names, ["ADD(n=1,new=1)", "ADD(ne=[1,2],nn=1,n=10)"]);
    assert!(select("ADD n=1|2", &offered).is_err());
    assert!(select("ADD|MUL n=1", &offered).is_err());
}
