//! Compares a patch with what llvm-mc and lld make of the same edit in the source.
//!
//! One text gives both sources. A statement ends at a `;` or with its line. One that starts with `-` is
//! only in the old source, and one that starts with `+` only in the edited one. `GROWTH` stands for the
//! bytes that a `site` has gained: 0 or 4.

use std::collections::HashSet;
use std::process::Command;

use crate::llvm::linked;
use crate::support::*;

/// Makes each `site` four bytes longer.
pub const GROW: &str = "v_mov_b32 v1, 7 => $&; s_sleep 1";

/// One GPU for each way of encoding or laying out code.
pub const GPUS: [&str; 8] =
    ["gfx700", "gfx803", "gfx906", "gfx90a", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

const MACROS: &str = r"
    .macro site; v_mov_b32 v1, 7; +s_sleep 1; .endm
    .macro v_nops count; .fill \count, 4, 0x7e000000; .endm
    .macro helper name; .p2align 2; .type \name,@function; \name:; .endm
    .macro kernel name; .globl \name; .protected \name; .p2align 8; helper \name; .endm
    .macro close name; .size \name, . - \name; .endm
    .macro address name
        s_getpc_b64 s[0:1]
        s_add_u32 s0, s0, \name@rel32@lo+4
        s_addc_u32 s1, s1, \name@rel32@hi+12
    .endm
    .text";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    Edited,
}

/// A program. Each `kernel NAME` in its text gets a descriptor and metadata.
#[derive(Clone, Debug)]
pub struct Case {
    pub gpu: &'static str,
    pub text: String,
    pub version: u8,
    /// More statements for each descriptor.
    pub fields: &'static str,
    pub sgprs: u32,
    pub edited_sgprs: u32,
    pub has_note_for_each_kernel: bool,
    pub linker_flags: &'static str,
}

impl Case {
    pub fn new(gpu: &'static str, text: &str) -> Self {
        Self {
            gpu,
            text: text.into(),
            version: 5,
            fields: "",
            sgprs: 40,
            edited_sgprs: 40,
            has_note_for_each_kernel: false,
            linker_flags: "",
        }
    }

    /// One kernel, `k`, with this code.
    pub fn kernel(gpu: &'static str, code: &str) -> Self {
        Self::new(gpu, &format!("kernel k; {code}; s_endpgm; close k"))
    }

    pub fn object(&self, side: Side) -> Vec<u8> {
        let sandbox = Sandbox::with(&[("k.s", self.source(side).as_bytes())]);
        let gpu = self.gpu;
        sandbox.tool(&format!(
            "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={gpu} -filetype=obj k.s -o k.o"
        ));
        sandbox.read("k.o")
    }

    pub fn linked(&self, side: Side) -> Vec<u8> {
        linked(&self.object(side), self.linker_flags)
    }

    /// The rule gives LLVM's file, byte for byte, both before and after linking.
    #[track_caller]
    pub fn check(&self, rule: &str) {
        self.check_with(|file| patched(file, &rules(rule)));
    }

    #[track_caller]
    pub fn check_with(&self, patch: impl Fn(&[u8]) -> Vec<u8>) {
        let old = self.object(Side::Old);
        let edited = self.object(Side::Edited);
        let ours = patch(&linked(&old, self.linker_flags));
        self.assert_same(&ours, &linked(&edited, self.linker_flags));
        self.assert_same(&patch(&old), &edited);
    }

    #[track_caller]
    pub fn check_linked(&self, rule: &str) {
        let ours = patched(&self.linked(Side::Old), &rules(rule));
        self.assert_same(&ours, &self.linked(Side::Edited));
    }

    #[track_caller]
    pub fn refuses(&self, rule: &str, reason: &str) {
        let error = refused(&self.linked(Side::Old), &rules(rule)).to_string();
        assert!(error.contains(reason), "no `{reason}` in: {error}");
    }

    #[track_caller]
    pub fn assert_same(&self, ours: &[u8], llvms: &[u8]) {
        assert!(ours == llvms, "{}: {}\n{}", self.gpu, self.text, first_differences(ours, llvms));
    }

    fn source(&self, side: Side) -> String {
        let sgprs = if side == Side::Old { self.sgprs } else { self.edited_sgprs };
        let mut text =
            format!(".amdhsa_code_object_version {}{MACROS}\n{}\n", self.version, self.text);
        let mut names = Vec::new();
        for statement in self.text.split([';', '\n']) {
            if let Some(name) = statement.trim().strip_prefix("kernel ") {
                text += &self.descriptor(name, sgprs);
                names.push(name);
            }
        }
        let mut source = statements_of(side, &text);
        let kernels_in_note = if self.has_note_for_each_kernel { 1 } else { names.len() };
        for names in names.chunks(kernels_in_note) {
            source += &metadata(names, sgprs);
        }
        source
    }

    fn descriptor(&self, name: &str, sgprs: u32) -> String {
        let is_unified = matches!(self.gpu, "gfx90a" | "gfx942" | "gfx950");
        let accum_offset = if is_unified { ".amdhsa_accum_offset 16" } else { "" };
        format!(
            ".rodata; .p2align 6; .amdhsa_kernel {name}; .amdhsa_next_free_vgpr 16
            .amdhsa_next_free_sgpr {sgprs}; {accum_offset}; {}; .end_amdhsa_kernel\n",
            self.fields
        )
    }
}

fn statements_of(side: Side, text: &str) -> String {
    let (own, other) = if side == Side::Old { ('-', '+') } else { ('+', '-') };
    let mut source = String::new();
    for statement in text.split([';', '\n']).map(str::trim) {
        if !statement.starts_with(other) {
            source += statement.strip_prefix(own).unwrap_or(statement);
            source += "\n";
        }
    }
    source.replace("GROWTH", if side == Side::Old { "0" } else { "4" })
}

fn metadata(names: &[&str], sgprs: u32) -> String {
    /// For VCC and XNACK_MASK.
    const RESERVED: u32 = 4;
    let mut text = String::from(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n");
    for name in names {
        text += &format!(
            "  - {{ .name: {name}, .symbol: {name}.kd, .sgpr_count: {}, .vgpr_count: 16, \
            .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, \
            .private_segment_fixed_size: 0, .wavefront_size: 64, .max_flat_workgroup_size: 64 }}\n",
            sgprs + RESERVED
        );
    }
    text + ".end_amdgpu_metadata\n"
}

/// The first lines that only one of the two files has in LLVM's listings.
fn first_differences(ours: &[u8], llvms: &[u8]) -> String {
    let ours = listing(ours);
    let llvms = listing(llvms);
    let mut text = String::new();
    for (name, own, other) in [("ours", &ours, &llvms), ("LLVM", &llvms, &ours)] {
        let other: HashSet<&str> = other.lines().collect();
        for line in own.lines().filter(|line| !other.contains(line)).take(8) {
            text += &format!("{name}: {line}\n");
        }
    }
    text
}

fn listing(file: &[u8]) -> String {
    let sandbox = Sandbox::with(&[("file", file)]);
    // LLVM cannot disassemble code for gfx6 and gfx7, so this one may fail.
    let mut objdump = Command::new("llvm-objdump-22");
    let code =
        Ran::from(objdump.args(["-d", "file"]).current_dir(sandbox.path()).output().unwrap());
    code.stdout
        + &sandbox.tool("llvm-readelf-22 --all file")
        + &sandbox.tool("llvm-objdump-22 -s file")
}
