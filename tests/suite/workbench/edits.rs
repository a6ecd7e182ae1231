//! Text and back, on the fixtures.

use amdpatch::{Lint, Program};

use super::*;

const FIXTURES: [&str; 14] = [
    "hazards-gfx90a.co",
    "mix-gfx1030.co",
    "mix-gfx1030.o",
    "mix-gfx1201.co",
    "mix-gfx90a.co",
    "mix-no-sections.co",
    "mix-stripped.co",
    "mix-v2.co",
    "mix-v3.co",
    "mix-v4.co",
    "mix-v5.co",
    "mix-v6.co",
    "saxpy-gfx1030.co",
    "shader-pal.o",
];

fn findings(file: &[u8]) -> usize {
    Lint::new().check(&Program::parse(file).unwrap()).unwrap().findings().len()
}

/// What `mix` makes of the numbers from 0 on.
fn mixed(file: &[u8]) -> Vec<u8> {
    let data: Vec<u8> = (0..66_u32).flat_map(u32::to_le_bytes).collect();
    let sandbox = Sandbox::with(&[("k.co", file), ("data", &data)]);
    sandbox.run("run k.co --kernel mix --grid 64 --group 64 io:data:result").ok();
    sandbox.read("result")
}

#[test]
fn unchanged_text_gives_the_same_bytes() {
    for name in FIXTURES {
        let file = fixture(&format!("hsa/{name}"));
        let (report, output) = with_text(&file, "*", &printed(&file, "*")).unwrap();
        assert!(output == file, "{name}");
        assert!(!report.kernels.is_empty() && !report.kernels.iter().any(|own| own.is_changed));
    }
}

/// An `s_call_b64` to the next instruction, whose register pair starts at an odd number.
#[test]
fn a_branch_that_assembly_cannot_write_keeps_its_bits_and_its_place() {
    let file = fixture("hsa/mix-v5.co");
    let odd = with_bytes_at(&file, position(&file, &code_of(&file, "mix")), &[0, 0, 0xbb, 0xba]);
    let text = printed(&odd, "mix");
    assert!(with_text(&odd, "mix", &text).unwrap().1 == odd);
    let text = edited(&printed(&file, "mix"), "s_barrier", "&\n.long 0xbabb0000");
    assert_refused_at(&file, "mix", &text, "0xbabb0000", "may be stale");
}

#[test]
fn a_text_as_people_save_it_means_the_same() {
    let file = fixture("hsa/mix-gfx1030.co");
    let text = edited(&printed(&file, "mix"), "s_barrier", "\ts_sleep 1\n&");
    let (_, expected) = with_text(&file, "mix", &text).unwrap();
    assert!(expected != file);
    for saved in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        text.replace('\n', "  \n\n").replace('\t', "\u{a0} "),
        text.replace("s_sleep", "S_SLEEP").replace(".amdhsa_next", ".AMDHSA_NEXT"),
        text.replace("s_sleep 1", "/* one\n two */ s_sleep 1 // three\n# four"),
        text.replace("s_sleep 1", ".set TICKS, 3 - (1 + 1)\ns_sleep TICKS"),
    ] {
        assert!(with_text(&file, "mix", &saved).unwrap().1 == expected, "{saved}");
    }
}

#[test]
fn an_edit_changes_what_the_kernel_computes() {
    let file = fixture("hsa/saxpy-gfx1030.co");
    let text = printed(&file, "saxpy");
    let store = text.lines().find(|line| line.contains("global_store")).unwrap();
    let result = store.split(", ").nth(1).unwrap();
    let doubling = format!("v_mov_b32 v90, {result}\nv_add_f32 {result}, v90, v90\n&");
    let (report, output) =
        with_text(&file, "saxpy", &edited(&text, "global_store", &doubling)).unwrap();
    assert_eq!(report.kernels[0].new_resources.vgprs, Some(91));

    let floats =
        |of: fn(f32) -> f32| (0..64).flat_map(|n| of(n as f32).to_le_bytes()).collect::<Vec<_>>();
    let sandbox =
        Sandbox::with(&[("k.co", &output), ("x", &floats(|n| n)), ("y", &floats(|_| 1.0))]);
    sandbox.run("run k.co --kernel saxpy --grid 64 --group 64 f32:3 in:x io:y:result").ok();
    assert!(sandbox.read("result") == floats(|n| 2.0 * (3.0 * n + 1.0)));
}

#[test]
fn calls_survive_insertions_everywhere_and_their_removal() {
    for name in
        ["mix-gfx1030.co", "mix-gfx1030.o", "mix-gfx1201.co", "mix-gfx90a.co", "mix-stripped.co"]
    {
        let file = fixture(&format!("hsa/{name}"));
        let text = printed(&file, "*");
        let mut longer = String::new();
        for line in text.lines() {
            let is_code = line.contains("\ts_") || line.contains("\tv_");
            longer += &format!("{line}\n{}", if is_code { "s_sleep 1\n" } else { "" });
        }
        let longer = longer.replace("s_sleep 1\n\t.size", "\t.size");
        let (report, grown) = with_text(&file, "*", &longer).unwrap();
        assert!(report.kernels.iter().all(|kernel| kernel.new_size > kernel.old_size));
        assert!(mixed(&grown) == mixed(&file), "{name}");

        let (_, shrunk) = with_text(&grown, "*", &text).unwrap();
        assert_eq!(printed(&shrunk, "*"), text);
        assert!(mixed(&shrunk) == mixed(&file), "{name}");
    }
}

#[test]
fn registers_and_lds_go_into_the_descriptor_and_the_metadata() {
    let file = fixture("hsa/mix-gfx90a.co");
    let mut text = printed(&file, "mix");
    for (directive, value) in [
        ("group_segment_fixed_size", 4096),
        ("next_free_vgpr", 100),
        ("accum_offset", 64),
        ("next_free_sgpr", 70),
    ] {
        text = edited(&text, directive, &format!(".amdhsa_{directive} {value}"));
    }
    let (_, output) = with_text(&file, "mix", &text).unwrap();
    let resources = resources_of(&output);
    assert_eq!([resources.lds_bytes, resources.vgprs, resources.agprs], [4096, 100, 36].map(Some));
    let again = printed(&output, "mix");
    assert!(
        again.contains("_vgpr 100\n")
            && again.contains("_sgpr 70\n")
            && again.contains("offset 64\n")
    );
    assert!(mixed(&output) == mixed(&file));

    let (_, back) = with_text(&output, "mix", &printed(&file, "mix")).unwrap();
    assert_eq!(resources_of(&back), resources_of(&file));
}

#[test]
fn a_hazard_that_the_text_makes_is_mended_at_its_line() {
    let file = fixture("hsa/saxpy-gfx1030.co");
    let text = edited(&printed(&file, "saxpy"), "s_waitcnt vmcnt", "");
    let (report, output) = with_text(&file, "saxpy", &text).unwrap();
    assert!(
        report.mended[0].starts_with(&format!("k.s:{}: ", line_of(&text, "v_fma"))),
        "{report:?}"
    );
    assert_eq!(findings(&output), 0);

    let program = Program::parse(&file).unwrap();
    let as_given = workbench("saxpy").allow_hazards().replace_with_assembly(&program, "k.s", &text);
    assert!(findings(&written(&as_given.unwrap().1)) > 0);
}

#[test]
fn hazards_that_were_there_are_left() {
    let file = fixture("hsa/hazards-gfx90a.co");
    let text = edited(&printed(&file, "*"), "s_endpgm", "s_sleep 1\n&");
    let (report, output) = with_text(&file, "*", &text).unwrap();
    assert!(report.mended.is_empty() && findings(&file) > 0);
    assert_eq!(findings(&output), findings(&file));
}

#[test]
fn a_clause_ends_before_an_instruction_of_another_kind() {
    let file = fixture("hsa/saxpy-gfx1030.co");
    let text = printed(&file, "saxpy");
    let load = "s_load_dword s20, s[4:5], 0";
    let clause =
        format!("s_clause 3\n{load}\n{load}\nv_nop\n{load}\ns_waitcnt lgkmcnt(0)\ns_endpgm");
    let (report, output) = with_text(&file, "saxpy", &edited(&text, "s_endpgm", &clause)).unwrap();
    assert!(report.mended[0].contains("`s_clause 0x3` became `s_clause 0x1`"), "{report:?}");
    assert!(!printed(&output, "saxpy").contains("s_clause 0x3"));
}

#[test]
fn a_format_that_keeps_its_size_takes_code_that_fits() {
    let file = fixture("hsa/mix-v2.co");
    let text = printed(&file, "mix");
    let (_, shorter) = with_text(&file, "mix", &edited(&text, "s_barrier", "")).unwrap();
    assert_eq!(shorter.len(), file.len());
    assert!(printed(&shorter, "mix").contains("s_endpgm\n\ts_nop 0\n"));
    assert!(mixed(&shorter) == mixed(&file));
    let longer = edited(&text, "s_barrier", "&\n&");
    assert_refused_at(&file, "mix", &longer, "s_endpgm", "this format keeps its size");
}

#[test]
fn the_command_finds_the_object_that_a_text_is_for() {
    for name in ["libtwo.so", "libtwo-compressed.so", "libtwo.a", "two.dll"] {
        let sandbox = Sandbox::with(&[("lib", &fixture(&format!("hip/{name}")))]);
        sandbox.run("disasm lib --asm").fails(2, "choose one with `--target` or `--object`");
        let text = sandbox.run("disasm lib --asm --object 1").ok();
        let kernel = text.split(".amdhsa_kernel ").nth(1).unwrap().lines().next().unwrap();
        sandbox.write("k.s", &text);
        let line = format!("replace lib --kernel {kernel} --with k.s --json");
        assert_eq!(sandbox.run(&format!("{line} -o same")).json()["changed"], false);
        assert!(sandbox.read("same") == sandbox.read("lib"));

        sandbox.write("k.s", text.replace("\ts_endpgm", "\ts_sleep 1\n\ts_endpgm"));
        let report = sandbox.run(&format!("{line} -o longer")).json();
        assert_eq!(report["kernels"][0]["object"], 1);
        assert_eq!(sandbox.run("grep s_sleep longer --count").ok(), "1\n");
    }
}
