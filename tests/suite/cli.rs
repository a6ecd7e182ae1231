//! The command, as a user runs it.

use std::io::Read;
use std::process::Stdio;

use amdpatch_testkit::bundle;
use amdpatch_testkit::catalyst::{self, CYPRESS, Device, Kernel, Layout, TAHITI};

use crate::support::*;

const UNPATCHED: &str = "catalyst/sha256-cypress.unpatched.bin";
const PATCHED: &str = "catalyst/sha256-cypress.bin";

/// Each file in tests/cli has a command line, then what it prints. SNAPSHOTS=overwrite refreshes them.
#[test]
fn transcripts() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli")).unwrap();
    let paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let line = text.lines().next().unwrap();
        let mut command = Sandbox::with(&[]).command(line.strip_prefix("$ amdpatch").unwrap());
        let ran = Ran::from(command.current_dir(fixture_path("")).output().unwrap());
        let actual =
            format!("{line}\n{}{}[exit {}]\n", ran.stdout, ran.stderr, ran.status.unwrap());
        snapbox::assert_data_eq!(actual, snapbox::Data::read_from(&path, None).raw());
    }
}

#[test]
fn patch_writes_the_output_and_keeps_the_input() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED))]);
    sandbox.run("patch in --builtin bfi-int --dry-run -o out").ok();
    assert_eq!(sandbox.names(), ["in"]);
    let report = sandbox.run("patch in --builtin bfi-int --expect 368 -o out --json").json();
    assert_eq!((&report["rewritten"], &report["written"]), (&368.into(), &true.into()));
    assert!(sandbox.read("out") == fixture(PATCHED) && sandbox.read("in") == fixture(UNPATCHED));
    sandbox.run("patch in -e 'BYTE_ALIGN_INT => BFI_INT' --in-place").ok();
    assert!(sandbox.read("in") == fixture(PATCHED));
    assert_eq!(sandbox.names(), ["in", "out"]);
}

#[test]
fn keep_size_moves_no_code() {
    let sandbox =
        Sandbox::with(&[("in", &fixture(UNPATCHED)), ("a", &fixture("hsa/mix-gfx1030.o"))]);
    sandbox.run("patch in --builtin bfi-int --keep-size -o out").ok();
    assert!(sandbox.read("out") == fixture(PATCHED));
    sandbox.run("patch a -e 's_endpgm => s_nop 0; s_endpgm' --keep-size -o out").fails(1, "bytes");
    sandbox.run("check a --to gfx900 --keep-size").fails(1, "blocked");
    sandbox.run("check a --to gfx1031 --keep-size").ok();
    sandbox.run("retarget a --to gfx1031 --keep-size -o out").ok();
    assert_eq!(instructions(&sandbox.read("out")).len(), instructions(&sandbox.read("a")).len());
}

#[test]
fn a_failure_writes_nothing() {
    let cases: [(Vec<u8>, &str, i32, &str); 9] = [
        (fixture(PATCHED), "", 1, "patched already"),
        (fixture(UNPATCHED), "--expect 236", 1, "has 368 sites, but expects 236"),
        (fixture(UNPATCHED), "--target cayman", 1, "no kernels for cayman"),
        (fixture(UNPATCHED), "-e 'ADD_INT => MULLO_INT'", 1, "only in slot t"),
        (wrapped(TAHITI, placeholder_code()), "", 1, "other GPUs"),
        (wrapped(Device { e_machine: 2004, ..CYPRESS }, []), "", 2, "built for a CPU"),
        (fixture(UNPATCHED)[..5000].to_vec(), "", 2, "truncated"),
        (b"kernel void k() {}".to_vec(), "", 2, "no format"),
        (Vec::new(), "", 2, "empty"),
    ];
    for (file, flags, status, message) in cases {
        let sandbox = Sandbox::with(&[("in", &file), ("old", b"precious")]);
        for output in ["-o new", "-o old", "--in-place"] {
            sandbox
                .run(&format!("patch in --builtin bfi-int {flags} {output}"))
                .fails(status, message);
        }
        assert_eq!(sandbox.names(), ["in", "old"]);
        assert!(sandbox.read("in") == file && sandbox.read("old") == b"precious");
    }
}

#[test]
fn mistakes_on_the_command_line_are_errors() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED))]);
    sandbox.run("patch in -o out").fails(2, "--builtin");
    sandbox.run("patch in --builtin bfi-int").fails(2, "--in-place");
    sandbox.run("patch in --builtin bfi-int -o out --in-place").fails(2, "cannot be used with");
    sandbox.run("patch in --builtin bfi -o out").fails(2, "bfi-int");
    sandbox.run("patch in --builtin bfi-int -o nowhere/out").fails(2, "cannot write nowhere/out");
    sandbox.run("inspect missing").fails(2, "cannot read missing");
    sandbox.run("inspect in --target cypres").fails(2, "did you mean cypress?");
    sandbox.run("disasm in --kernel serch").fails(1, "no kernels named `serch`");
}

#[cfg(unix)]
#[test]
fn a_write_keeps_modes_and_symbolic_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::with(&[("real", &fixture(UNPATCHED))]);
    let path = |name: &str| sandbox.path().join(name);
    std::fs::set_permissions(path("real"), PermissionsExt::from_mode(0o751)).unwrap();
    symlink("real", path("link")).unwrap();
    symlink("later", path("dangling")).unwrap();
    sandbox.run("patch link --builtin bfi-int -o dangling").ok();
    sandbox.run("patch link --builtin bfi-int --in-place").ok();
    assert!(path("link").is_symlink() && path("dangling").is_symlink());
    for name in ["real", "later"] {
        assert_eq!(path(name).metadata().unwrap().permissions().mode() & 0o777, 0o751);
        assert!(sandbox.read(name) == fixture(PATCHED));
    }
}

#[test]
fn a_kernel_name_stays_text() {
    let name = b"\x1b[2J\"\n\xc2\x9b\x7f\xff";
    let file =
        catalyst::program(CYPRESS, &[Kernel::new(name, placeholder_code())], &Layout::default());
    let sandbox = Sandbox::with(&[("in", &file)]);
    for command in ["inspect in", "disasm in", "patch in --builtin bfi-int --dry-run"] {
        assert!(sandbox.run(command).ok().contains(r#"\u{1b}[2J"\n\u{9b}\u{7f}\xff"#));
        let json = sandbox.run(&format!("{command} --json")).ok();
        assert!(json.chars().all(|character| character == '\n' || !character.is_control()));
    }
    let report = sandbox.run("inspect in --json").json();
    assert_eq!(report["objects"][0]["kernels"][0]["name"], *String::from_utf8_lossy(name));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with(&[("in", &fixture(PATCHED))]);
    for command in ["disasm in", "disasm in --json"] {
        let mut child =
            sandbox.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""));
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let object = fixture("hsa/mix-gfx1030.o");
    let packed = |count: usize| {
        let plain = bundle::plain(&[("gfx1030", &object)], 8 << (count % 8));
        bundle::compressed(&plain, 3, bundle::ZSTD)
    };
    let bundles: Vec<_> = (0..40).map(packed).collect();
    let file = bundle::host(&bundle::run(&bundles.iter().map(Vec::as_slice).collect::<Vec<_>>()));
    for line in [
        "inspect in --json",
        "grep 'v_*' in",
        "patch in -e 's_endpgm => s_endpgm_saved' -o out --json",
        "retarget in --to gfx1031 -o out --json",
    ] {
        let [one, two, many] = [1, 2, 9].map(|threads| {
            let sandbox = Sandbox::with(&[("in", &file), ("out", b"")]);
            (sandbox.run(&format!("{line} --threads {threads}")).ok(), sandbox.read("out"))
        });
        assert!(one == two && one == many, "{line}");
    }
}

#[test]
fn every_command_has_examples_completions_and_a_place_in_the_man_page() {
    let sandbox = Sandbox::with(&[]);
    let help = sandbox.run("--help").ok();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = (listed.take_while(|line| !line.is_empty()))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"retarget"));
    let pages = ["man", "bash", "zsh", "fish", "powershell"]
        .map(|what| sandbox.run(&format!("generate {what}")).ok());
    for command in commands {
        assert!(
            sandbox
                .run(&format!("{command} --help"))
                .ok()
                .contains(&format!("Examples:\n  amdpatch {command}")),
            "{command}"
        );
        assert!(
            pages.iter().all(|page| page.contains(command) && page.contains("unproven")),
            "{command}"
        );
    }
}

#[test]
fn no_color_wins() {
    let sandbox = Sandbox::with(&[("in", &fixture(PATCHED))]);
    let has_colour = |no_color: &str| {
        let mut command = sandbox.command("disasm in");
        command
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color)
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert_eq!([has_colour(""), has_colour("1")], [true, false]);
}
