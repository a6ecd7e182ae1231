//! Why a file was not read. An archive must tell the causes apart, since it skips some members.

use super::bytes::region::Region;
use crate::error::{Error, ErrorKind, Remedy};

#[derive(Debug)]
pub(crate) struct Rejection {
    pub error: Error,
    /// Whether the file has code for NVIDIA's GPUs in place of AMD's.
    pub is_for_nvidia: bool,
}

impl Rejection {
    pub fn nvidia_code(file: Region<'_>) -> Self {
        let message = "this file holds NVIDIA GPU code, and none for AMD; give its ROCm build";
        let error = Error::new(ErrorKind::NoGpuCode, message).at(file.start);
        Self { error, is_for_nvidia: true }
    }

    /// Whether nothing was recognised. A format that was may have checksums or pages, which a change to
    /// what a scan finds would break.
    pub fn invites_scan(&self) -> bool {
        self.error.remedy() == Some(Remedy::ScanOrRaw)
    }

    /// Whether the file only has no AMD machine code, as opposed to being damaged or too new.
    pub fn is_only_without_code(&self) -> bool {
        let kind = self.error.kind();
        matches!(kind, ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild)
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self { error, is_for_nvidia: false }
    }
}
