//! Writes the header of the C library.

use anyhow::{Error, Result};
use cbindgen::{Builder, Config};

use crate::tools::save;

pub fn generate() -> Result<()> {
    let config = Config::from_file("capi/cbindgen.toml").map_err(Error::msg)?;
    let bindings = Builder::new().with_config(config).with_src("capi/src/lib.rs").generate()?;
    let mut header = Vec::new();
    bindings.write(&mut header);
    save("capi/include/amdpatch.h", header)
}
