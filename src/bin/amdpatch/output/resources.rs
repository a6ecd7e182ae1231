//! What a kernel asks of the GPU, under the names that tables and JSON use.

use amdpatch::Resources;

pub fn amounts(used: &Resources) -> [(&'static str, Option<u32>); 8] {
    [
        ("gprs", used.gprs),
        ("stack", used.stack_entries),
        ("vgprs", used.vgprs),
        ("sgprs", used.sgprs),
        ("agprs", used.agprs),
        ("lds", used.lds_bytes),
        ("scratch", used.scratch_bytes),
        ("wave", used.wave_size),
    ]
}
