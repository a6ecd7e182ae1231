//! The expected values are those that `llvm-readelf-22 -r` lists.

use std::process::Command;

use super::RelocationKind::{Abs32Lo, GotPcRel32Lo, Rel16, Rel32Hi, Rel32Lo};
use super::{CodeRelocation, RelocationKind};
use crate::Program;
use crate::position::Address;

fn relocations_of(file: &[u8], name: &str) -> Vec<CodeRelocation> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let function = object.functions().unwrap().find(|function| function.name() == name);
    function.unwrap().relocations().unwrap()
}

fn at(address: u64, kind: RelocationKind, addend: i64, symbol: Option<u64>) -> CodeRelocation {
    CodeRelocation { address: Address(address), kind, addend, symbol: symbol.map(Address) }
}

#[test]
fn each_function_has_its_own_relocations() {
    let file = std::fs::read("fixtures/hsa/mix-gfx1030.o").unwrap();
    assert_eq!(relocations_of(&file, "twist"), []);
    assert_eq!(
        relocations_of(&file, "mix"),
        [at(0x11c, Rel32Lo, 4, Some(0)), at(0x124, Rel32Hi, 12, Some(0))]
    );
    assert_eq!(
        relocations_of(&file, "__clang_ocl_kern_imp_mix"),
        [at(0x1b4, Rel32Lo, 4, Some(0)), at(0x1bc, Rel32Hi, 12, Some(0))]
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn addends_are_the_same_in_the_table_and_in_the_field() {
    const SOURCE: &str = "
        .globl later, elsewhere
        .type first,@function
        first: s_endpgm
        .type k,@function
        k: s_mov_b32 s0, later@rel32@lo+4
        s_mov_b32 s0, later@rel32@hi+12
        s_mov_b32 s0, elsewhere@gotpcrel32@lo+8
        s_branch elsewhere
        s_mov_b32 s0, first@abs32@lo+2
        later: s_endpgm
        .section .text.other,\"ax\"
        elsewhere: s_endpgm
    ";
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, SOURCE).unwrap();
    for runtime in ["amdhsa", "amdpal", "mesa3d"] {
        let assembled = Command::new("llvm-mc-22")
            .arg(format!("-triple=amdgcn-amd-{runtime}"))
            .args(["-mcpu=gfx900", "-filetype=obj"])
            .arg(source.path())
            .output()
            .unwrap();
        let expected = [
            at(0x08, Rel32Lo, 4, Some(0x28)),
            at(0x10, Rel32Hi, 12, Some(0x28)),
            at(0x18, GotPcRel32Lo, 8, None),
            at(0x1c, Rel16, 0, None),
            at(0x24, Abs32Lo, 2, Some(0)),
        ];
        assert_eq!(relocations_of(&assembled.stdout, "k"), expected, "{runtime}");
    }
}
