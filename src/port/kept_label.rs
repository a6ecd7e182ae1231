//! Code that keeps its source's label runs with `HSA_OVERRIDE_GFX_VERSION`, under which the runtime takes
//! the real GPU for the source. These are the things that ROCr and HIP then choose by the wrong name.

use crate::container::relabel;
use crate::program::Object;
use crate::target::{Feature, Gpu, Target, Trait};

pub(super) const ON_WINDOWS: &str =
    "the label cannot be kept, since HIP on Windows has no HSA_OVERRIDE_GFX_VERSION";

/// ROCr drives the copy engines of each of these in a way of its own (`CreateBlitSdma`, `BlitSdma::Initialize`).
const COPY_ENGINES: [&[&str]; 5] = [
    &["gfx900", "gfx902", "gfx904", "gfx90c"],
    &["gfx906", "gfx908", "gfx909"],
    &["gfx1010", "gfx1011", "gfx1012"],
    &["gfx1013"],
    &["gfx1150", "gfx1151", "gfx1152", "gfx1153"],
];

/// The value of the variable that names a GPU. Its last two digits are in hexadecimal, so gfx90a is 9.0.10.
pub(super) fn override_version(label: Gpu) -> Option<String> {
    let digits = label.name()?.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u8::from_str_radix(rest, 16).ok()?;
    Some(format!("{major}.{}.{}", rest >> 4, rest & 0xf))
}

/// Whether it can be given the note of its real GPU.
pub(super) fn takes_note(object: &Object<'_>) -> bool {
    object.code_object_version() >= Some(3)
        && relabel::has_notes(object.buffer(), object.span.range.clone(), &object.limits())
}

/// Why an object cannot run on one of `devices` under `label`.
pub(super) fn obstacle(label: Target, devices: &[Target], takes_note: bool) -> Option<String> {
    let cause = if !takes_note {
        "only an HSA code object of version 3 or later, with a section of notes, can record its real GPU".into()
    } else if label.gpu.is_generic() {
        "HSA_OVERRIDE_GFX_VERSION cannot name a generic target".into()
    } else {
        devices.iter().find_map(|&device| obstacle_on(label, device))?
    };
    Some(format!("the label {label} cannot be kept, since {cause}"))
}

fn obstacle_on(label: Target, device: Target) -> Option<String> {
    let real = device.gpu;
    let differs_in = |property| label.gpu.has(property) != real.has(property);
    let has_no_ecc = !real.has(Trait::Sramecc) || device.sramecc == Feature::Off;
    // The runtime builds its own copy kernels and its trap handler for the name that it is given.
    if differs_in(Trait::ArchitectedScratch) {
        Some(format!(
            "the runtime's own kernels and trap handler would set up scratch memory as {real} does not"
        ))
    } else if differs_in(Trait::UnifiedVgprs)
        || differs_in(Trait::Vgprs1024)
        || label.gpu.fixed_sgprs() < real.fixed_sgprs()
    {
        Some(format!(
            "the runtime's own kernels would ask for their registers as {real} does not give them"
        ))
    } else if label.gpu.lds_bytes() > real.lds_bytes() {
        Some(format!(
            "HIP would allow {} bytes of LDS, and {real} has {}",
            label.gpu.lds_bytes(),
            real.lds_bytes()
        ))
    } else if label.sramecc == Feature::On && has_no_ecc {
        Some(format!("the runtime loads it only with sramecc on, which {device} does not have"))
    } else if label.xnack == Feature::On && !real.has(Trait::Xnack) {
        Some(format!("the runtime loads it only with xnack on, which {real} does not have"))
    } else {
        None
    }
}

/// What to know of running on `real` under `label`.
pub(super) fn caveats(label: Gpu, real: Gpu) -> Vec<String> {
    let mut caveats = vec![format!(
        "under HSA_OVERRIDE_GFX_VERSION all other code is also that for {label}, and is not translated: other libraries, and what the runtime compiles, such as HIP's own copy kernels"
    )];
    if COPY_ENGINES.iter().any(|gpus| label.is_in(gpus) != real.is_in(gpus)) {
        caveats.push(format!(
            "the runtime would drive the copy engines of {real} as those of {label}, so also set HSA_ENABLE_SDMA=0"
        ));
    }
    if !label.has_register_file_of(real) {
        caveats.push(format!(
            "HIP reckons occupancy by the register file of {label}, which is not that of {real}; runtimes from before August 2024 also size the memory for preempted waves by it"
        ));
    }
    caveats
}

/// What to know of a file that was to keep its label, but has code of its own for `real`.
pub(super) fn not_translated(real: Gpu) -> String {
    format!(
        "nothing is translated, so it runs on {real} only without HSA_OVERRIDE_GFX_VERSION; if another library needs that, name the same source for this file"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names and numbers are those of ROCr's `isa.cpp`.
    #[test]
    fn a_version_has_decimal_numbers() {
        for (name, version) in [
            ("gfx906", "9.0.6"),
            ("gfx90a", "9.0.10"),
            ("gfx90c", "9.0.12"),
            ("gfx1030", "10.3.0"),
            ("gfx1151", "11.5.1"),
        ] {
            assert_eq!(override_version(name.parse().unwrap()).as_deref(), Some(version));
        }
    }
}
