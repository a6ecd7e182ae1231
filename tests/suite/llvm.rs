//! Objects that LLVM makes while a test runs.

use crate::support::*;

/// Compiles a kernel that needs no scratch memory.
pub fn compiled(clang: &str, flags: &str, body: &str) -> Vec<u8> {
    let source = format!(
        "typedef float f4 __attribute__((ext_vector_type(4))); typedef short s4 __attribute__((ext_vector_type(4))); kernel {body}"
    );
    let sandbox = Sandbox::with(&[("k.cl", source.as_bytes())]);
    sandbox.tool(&format!("{clang} -B/usr/lib/llvm-22/bin -target amdgcn-amd-amdhsa -w -nogpulib -O2 {flags} k.cl -o k.co"));
    sandbox.read("k.co")
}

/// `target` is a GPU, perhaps with `:xnack-`.
pub fn object_from(triple: &str, target: &str, source: &str) -> Vec<u8> {
    let (gpu, xnack) =
        target.strip_suffix(":xnack-").map_or((target, ""), |gpu| (gpu, "-mattr=-xnack"));
    let sandbox = Sandbox::with(&[("k.s", source.as_bytes())]);
    sandbox
        .tool(&format!("llvm-mc-22 -triple={triple} -mcpu={gpu} {xnack} -filetype=obj k.s -o k.o"));
    sandbox.read("k.o")
}

/// llvm-mc's object for a kernel, `k`, with this code and these descriptor fields.
pub fn assembled(target: &str, code: &str, fields: &str) -> Vec<u8> {
    let is_unified = ["gfx90a", "gfx942", "gfx950"].iter().any(|gpu| target.starts_with(gpu));
    let unless_given = |field: &str, value: u32| {
        if fields.contains(field) { String::new() } else { format!(".amdhsa_{field} {value}\n") }
    };
    let offset = if is_unified { unless_given("accum_offset", 8) } else { String::new() };
    let registers = unless_given("next_free_vgpr", 16) + &unless_given("next_free_sgpr", 8);
    let source = format!(
        ".type k,@function\nk:\n{code}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{registers}{offset}{fields}\n.end_amdhsa_kernel\n"
    );
    object_from("amdgcn-amd-amdhsa", target, &source)
}

/// The result of linking an object as a code object.
pub fn linked(object: &[u8], flags: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("in.o", object)]);
    sandbox.tool(&format!("ld.lld-22 -shared {flags} in.o -o out"));
    sandbox.read("out")
}
