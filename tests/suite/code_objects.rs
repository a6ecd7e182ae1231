//! HSA and PAL code objects, and Catalyst's OpenCL 2.0 binaries.

use amdpatch::{ErrorKind, Program, Selection};
use amdpatch_testkit::amdcl2;
use serde_json::{Value, json};

use crate::support::*;

const S_ENDPGM: [u8; 4] = [0, 0, 0x81, 0xbf];

fn inspected(file: &[u8]) -> Value {
    Sandbox::with(&[("in", file)]).run("inspect in --json").json()["objects"][0].clone()
}

fn names(functions: &Value) -> Vec<&str> {
    functions
        .as_array()
        .unwrap()
        .iter()
        .map(|function| function["name"].as_str().unwrap())
        .collect()
}

#[test]
fn one_kernel_is_the_same_in_every_version() {
    for version in 2..=6 {
        let file = fixture(&format!("hsa/mix-v{version}.co"));
        let object = inspected(&file);
        let sramecc = if version == 2 { '-' } else { '+' };
        assert_eq!(object["target"], format!("gfx906:sramecc{sramecc}:xnack-"));
        assert_eq!(
            (&object["code_object_version"], names(&object["kernels"])),
            (&version.into(), vec!["mix"])
        );
        assert_eq!(
            (&object["kernels"][0]["lds"], &object["kernels"][0]["wave"]),
            (&256.into(), &64.into())
        );
        assert!(
            code_of(&file, "mix").ends_with(&S_ENDPGM)
                && code_of(&file, "mix")[..4] != [1, 0, 0, 0]
        );
        // Shorter than a header, and all of it code.
        assert_eq!(object["helpers"][0]["name"], "twist");
        assert!((12..40).contains(&object["helpers"][0]["size"].as_u64().unwrap()));
    }
    assert_eq!(fixture("hsa/mix-v3.co")[48..52], 0x22f_u32.to_le_bytes());
}

#[test]
fn stripping_and_linking_lose_no_code() {
    let code = |name: &str| {
        let file = fixture(&format!("hsa/mix-{name}"));
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(names(&inspected(&file)["kernels"]), ["mix"]);
        object
            .select(&Selection::all())
            .unwrap()
            .map(|function| function.code().to_vec())
            .collect::<Vec<_>>()
    };
    let whole = code("gfx1030.co");
    assert!(code("stripped.co") == whole && code("no-sections.co") == whole);
    assert!(code("gfx1030.o").iter().map(Vec::len).eq(whole.iter().map(Vec::len)));
}

#[test]
fn counts_come_from_the_metadata() {
    let kernel = &inspected(&fixture("hsa/mix-gfx1201.co"))["kernels"][0];
    assert!(kernel["sgprs"].as_u64() > Some(32) && kernel["wave"] == 32, "{kernel}");
    assert_eq!(inspected(&fixture("hsa/mix-gfx90a.co"))["kernels"][0]["agprs"], 0);
    let shader = inspected(&fixture("hsa/shader-pal.o"));
    assert_eq!((&shader["target"], names(&shader["kernels"])), (&"gfx1100".into(), vec!["shader"]));
    assert!(shader["kernels"][0]["vgprs"].is_u64());
}

#[test]
fn a_new_gpu_is_listed_and_a_new_version_is_named() {
    let file = fixture("hsa/mix-gfx1201.co");
    let object = inspected(&with_bytes_at(&file, 48, &[0x7e]));
    assert_eq!(
        (&object["target"], names(&object["kernels"])),
        (&"unknown-0x7e".into(), vec!["mix"])
    );
    let error = read_error(&with_bytes_at(&file, 8, &[5]));
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("version 7"));
    let note = position(&file, b"AMDGPU\0\0") + 8;
    assert!(
        read_error(&with_bytes_at(&file, note, &[0x91; 200]))
            .to_string()
            .contains("metadata note is damaged")
    );
}

#[test]
fn notes_are_padded_to_4_whatever_their_alignment() {
    let mut file = fixture("hsa/mix-v2.co");
    let sections = u64::from_le_bytes(file[40..48].try_into().unwrap()) as usize;
    let note = (sections..file.len()).step_by(64).find(|&header| file[header + 4] == 7).unwrap();
    (file[note + 48], file[48]) = (8, 0);
    assert_eq!(inspected(&file)["target"], "gfx906:sramecc-:xnack-");
}

#[test]
fn product_names_and_codenames_are_targets() {
    for (name, gpu) in [
        ("AMD Instinct MI250X", "gfx90a"),
        ("Radeon RX 7900 XTX", "gfx1100"),
        ("navi21", "gfx1030"),
        ("GFX10-3-Generic", "gfx10-3-generic"),
    ] {
        assert_eq!(name.parse::<amdpatch::Target>().unwrap().to_string(), gpu);
    }
}

#[test]
fn both_layouts_of_amdcl2_are_read() {
    let [old, new] = [amdcl2::old_layout, amdcl2::new_layout].map(|wrap| wrap(&S_ENDPGM.repeat(2)));
    for (file, target) in [(old, "gfx701"), (new, "gfx803")] {
        let object = inspected(&file);
        assert_eq!(
            json!([object["target"], object["kernels"][0]["offset"]]),
            json!([target, position(&file, &S_ENDPGM)])
        );
        assert_eq!(code_of(&file, "my_k"), S_ENDPGM.repeat(2));
    }
}
