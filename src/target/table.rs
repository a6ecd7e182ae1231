//! A row for each GPU. Names, numbers and products are those of LLVM's AMDGPUUsage; the codenames that it
//! lacks are Catalyst's and Mesa's, and the other products are from the PCI ID list and ROCm's GPU specifications.

use self::Trait::*;
use super::family::Family::{self, *};

/// Something that only some GPUs of a family have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    /// TeraScale's 64-bit and fused instructions.
    DoublePrecision,
    /// It can replay a load after a page fault.
    Xnack,
    /// Its on-chip memory can run with error correction.
    Sramecc,
    /// Its accumulation registers are a file of their own.
    SeparateAgprs,
    /// Vector and accumulation registers share one file, which is given out in blocks of 8.
    UnifiedVgprs,
    /// The hardware sets up `flat_scratch`, which always takes its scalar registers.
    ArchitectedScratch,
    /// A wave has 32 lanes, and up to 1024 vector registers.
    Vgprs1024,
}

#[derive(Debug)]
pub(super) struct Row {
    pub name: &'static str,
    /// `EF_AMDGPU_MACH`.
    pub number: u8,
    pub family: Family,
    pub traits: &'static [Trait],
    /// Codenames and product names: lower case, with no spaces or punctuation.
    pub aliases: &'static [&'static str],
}

const fn gpu(
    name: &'static str,
    number: u8,
    family: Family,
    traits: &'static [Trait],
    aliases: &'static [&'static str],
) -> Row {
    Row { name, number, family, traits, aliases }
}

#[rustfmt::skip]
pub(super) const GPUS: &[Row] = &[
    gpu("r600", 0x01, R600, &[], &[]),
    gpu("r630", 0x02, R600, &[], &["rv630", "rv635"]),
    gpu("rs880", 0x03, R600, &[], &["rv610", "rv620", "rs780"]),
    gpu("rv670", 0x04, R600, &[], &[]),
    gpu("rv710", 0x05, R600, &[], &[]),
    gpu("rv730", 0x06, R600, &[], &[]),
    gpu("rv770", 0x07, R600, &[], &["rv740"]),
    gpu("cedar", 0x08, Evergreen, &[], &["palm", "wrestler", "loveland"]),
    gpu("redwood", 0x0b, Evergreen, &[], &["hd5550", "hd5570", "hd5670"]),
    gpu("juniper", 0x0a, Evergreen, &[], &["hd5750", "hd5770", "hd6750", "hd6770"]),
    gpu("cypress", 0x09, Evergreen, &[DoublePrecision], &["hemlock", "hd5830", "hd5850", "hd5870", "hd5970"]),
    gpu("sumo", 0x0c, Evergreen, &[], &["sumo2", "supersumo", "winterpark", "beavercreek"]),
    gpu("caicos", 0x0e, Evergreen, &[], &["hd6450"]),
    gpu("turks", 0x10, Evergreen, &[], &["hd6570", "hd6670"]),
    gpu("barts", 0x0d, Evergreen, &[], &["hd6790", "hd6850", "hd6870"]),
    gpu("cayman", 0x0f, Cayman, &[DoublePrecision], &["aruba", "devastator", "scrapper", "hd6930", "hd6950", "hd6970"]),
    gpu("gfx600", 0x20, Gfx6, &[], &["tahiti", "hd7950", "hd7970", "r9280", "r9280x"]),
    gpu("gfx601", 0x21, Gfx6, &[], &["pitcairn", "verde", "capeverde", "hd7750", "hd7770", "hd7850", "hd7870"]),
    gpu("gfx602", 0x3a, Gfx6, &[], &["hainan", "oland"]),
    gpu("gfx700", 0x22, Gfx7, &[], &["kaveri", "spectre", "spooky"]),
    gpu("gfx701", 0x23, Gfx7, &[], &["hawaii", "fireprow8100", "fireprow9100", "firepros9150", "firepros9170"]),
    gpu("gfx702", 0x24, Gfx7, &[], &["r9290", "r9290x"]),
    gpu("gfx703", 0x25, Gfx7, &[], &["kabini", "kalindi", "mullins"]),
    gpu("gfx704", 0x26, Gfx7, &[], &["bonaire", "hd7790", "hd8770", "r7260", "r7260x"]),
    gpu("gfx705", 0x3b, Gfx7, &[], &[]),
    gpu("gfx801", 0x28, Gfx8, &[Xnack], &["carrizo"]),
    gpu("gfx802", 0x29, Gfx8, &[], &["iceland", "tonga", "r9285", "r9380"]),
    gpu("gfx803", 0x2a, Gfx8, &[], &["fiji", "ellesmere", "baffin", "polaris10", "polaris11", "polaris12", "vegam", "r9nano", "r9fury", "r9furyx", "mi6", "mi8", "rx460", "rx470", "rx480", "rx550", "rx560", "rx570", "rx580", "rx590", "polaris20", "lexa"]),
    gpu("gfx805", 0x3c, Gfx8, &[], &["tongapro", "firepros7150", "fireprow7100"]),
    gpu("gfx810", 0x2b, Gfx8, &[Xnack], &["stoney"]),
    gpu("gfx900", 0x2c, Gfx9, &[Xnack], &["vega10", "rxvega56", "rxvega64", "vega56", "vega64", "mi25"]),
    gpu("gfx902", 0x2d, Gfx9, &[Xnack], &["raven"]),
    gpu("gfx904", 0x2e, Gfx9, &[Xnack], &["vega12"]),
    gpu("gfx906", 0x2f, Gfx9, &[Xnack, Sramecc], &["vega20", "mi50", "mi60", "vii", "provii"]),
    gpu("gfx908", 0x30, Gfx9, &[Xnack, Sramecc, SeparateAgprs], &["arcturus", "mi100"]),
    gpu("gfx909", 0x31, Gfx9, &[Xnack], &["raven2"]),
    gpu("gfx90a", 0x3f, Gfx9, &[Xnack, Sramecc, UnifiedVgprs], &["aldebaran", "mi210", "mi250", "mi250x"]),
    gpu("gfx90c", 0x32, Gfx9, &[Xnack], &["renoir", "cezanne", "lucienne", "barcelo"]),
    gpu("gfx940", 0x40, Gfx9, &[Xnack, Sramecc, UnifiedVgprs, ArchitectedScratch], &[]),
    gpu("gfx941", 0x4b, Gfx9, &[Xnack, Sramecc, UnifiedVgprs, ArchitectedScratch], &[]),
    gpu("gfx942", 0x4c, Gfx9, &[Xnack, Sramecc, UnifiedVgprs, ArchitectedScratch], &["mi300a", "mi300x", "mi308x", "mi325x"]),
    gpu("gfx950", 0x4f, Gfx9, &[Xnack, Sramecc, UnifiedVgprs, ArchitectedScratch], &["mi350x", "mi355x"]),
    gpu("gfx9-generic", 0x51, Gfx9, &[Xnack], &[]),
    gpu("gfx9-4-generic", 0x5f, Gfx9, &[Xnack, Sramecc, UnifiedVgprs, ArchitectedScratch], &[]),
    gpu("gfx1010", 0x33, Gfx10, &[Xnack], &["navi10", "rx5600m", "rx5700", "rx5700xt", "rx5600", "rx5600xt", "prow5700"]),
    gpu("gfx1011", 0x34, Gfx10, &[Xnack], &["navi12", "prov520", "pro5600m"]),
    gpu("gfx1012", 0x35, Gfx10, &[Xnack], &["navi14", "rx5500", "rx5500xt", "rx5300", "rx5500m", "prow5500"]),
    gpu("gfx1013", 0x42, Gfx10, &[Xnack], &[]),
    gpu("gfx10-1-generic", 0x52, Gfx10, &[Xnack], &[]),
    gpu("gfx1030", 0x36, Gfx10, &[], &["navi21", "rx6800", "rx6800xt", "rx6900xt", "prow6800", "prov620", "rx6950xt"]),
    gpu("gfx1031", 0x37, Gfx10, &[], &["navi22", "rx6700xt", "rx6700", "rx6750xt", "rx6700m", "rx6800m", "rx6850mxt"]),
    gpu("gfx1032", 0x38, Gfx10, &[], &["navi23", "rx6600", "rx6600xt", "rx6600m", "rx6650xt", "rx6700s", "rx6800s", "prow6600"]),
    gpu("gfx1033", 0x39, Gfx10, &[], &["vangogh"]),
    gpu("gfx1034", 0x3e, Gfx10, &[], &["navi24", "rx6300", "rx6400", "rx6500xt", "rx6500m", "prow6400"]),
    gpu("gfx1035", 0x3d, Gfx10, &[], &["rembrandt", "660m", "680m"]),
    gpu("gfx1036", 0x45, Gfx10, &[], &["raphael"]),
    gpu("gfx10-3-generic", 0x53, Gfx10, &[], &[]),
    gpu("gfx1100", 0x41, Gfx11, &[], &["navi31", "rx7900xtx", "rx7900xt", "rx7900gre", "prow7900", "prow7800", "rx7900m"]),
    gpu("gfx1101", 0x46, Gfx11, &[], &["navi32", "rx7800xt", "rx7700xt", "rx7700", "prow7700", "prov710"]),
    gpu("gfx1102", 0x47, Gfx11, &[], &["navi33", "rx7600xt", "rx7600", "rx7600m", "rx7600mxt", "rx7600s", "rx7700s", "prow7500", "prow7600"]),
    gpu("gfx1103", 0x44, Gfx11, &[], &["phoenix", "740m", "760m", "780m"]),
    gpu("gfx1150", 0x43, Gfx11, &[], &["strixpoint", "890m", "880m"]),
    gpu("gfx1151", 0x4a, Gfx11, &[], &["strixhalo", "8060s", "8050s"]),
    gpu("gfx1152", 0x55, Gfx11, &[], &["krackanpoint", "860m"]),
    gpu("gfx1153", 0x58, Gfx11, &[], &[]),
    gpu("gfx11-generic", 0x54, Gfx11, &[], &[]),
    gpu("gfx1200", 0x48, Gfx12, &[], &["navi44", "rx9060", "rx9060xt"]),
    gpu("gfx1201", 0x4e, Gfx12, &[], &["navi48", "rx9070", "rx9070xt", "rx9070gre", "aipror9700"]),
    gpu("gfx12-generic", 0x59, Gfx12, &[], &[]),
    gpu("gfx1250", 0x49, Gfx12, &[Vgprs1024], &[]),
    gpu("gfx1251", 0x5a, Gfx12, &[Vgprs1024], &[]),
];

/// A generic target, whose code several GPUs run.
#[derive(Debug)]
pub(super) struct Generic {
    pub name: &'static str,
    pub members: &'static [&'static str],
}

const fn generic(name: &'static str, members: &'static [&'static str]) -> Generic {
    Generic { name, members }
}

#[rustfmt::skip]
pub(super) const GENERICS: &[Generic] = &[
    generic("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    generic("gfx9-4-generic", &["gfx942", "gfx950"]),
    generic("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    generic("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    generic("gfx11-generic", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    generic("gfx12-generic", &["gfx1200", "gfx1201"]),
];
