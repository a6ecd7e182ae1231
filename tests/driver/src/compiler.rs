//! The binary that each device gets, whatever the source.

use amdpatch_testkit::catalyst::{self, Kernel, Layout};

use crate::Quirk;
use crate::devices::{Device, ODD_NAME};

const S_ENDPGM: u32 = 0xbf81_0000;
/// The start of what NVIDIA's driver gives.
const PTX: &[u8] = b".version 8.0";

/// The fixture for a device, with the name of its platform at the end.
pub fn compile(device: &Device, has_placeholders: bool) -> Vec<u8> {
    if Quirk::EmptyBinary.is_on() {
        return Vec::new();
    }
    let mut binary = match device.name {
        "Tahiti" => {
            let kernels = [Kernel::new("k", S_ENDPGM.to_le_bytes())];
            catalyst::program(catalyst::TAHITI, &kernels, &Layout::default())
        }
        ODD_NAME => PTX.to_vec(),
        name => {
            let is_cayman = (name == "Cayman") != Quirk::WrongGpu.is_on();
            sha256(is_cayman, has_placeholders).to_vec()
        }
    };
    binary.extend_from_slice(device.platform.name.as_bytes());
    binary
}

fn sha256(is_cayman: bool, has_placeholders: bool) -> &'static [u8] {
    match (is_cayman, has_placeholders) {
        (false, false) => include_bytes!("../../../fixtures/catalyst/sha256-cypress.bin"),
        (false, true) => include_bytes!("../../../fixtures/catalyst/sha256-cypress.unpatched.bin"),
        (true, false) => include_bytes!("../../../fixtures/catalyst/sha256-cayman.bin"),
        (true, true) => include_bytes!("../../../fixtures/catalyst/sha256-cayman.unpatched.bin"),
    }
}
