//! The size of a wave.

/// How many work-items run in step. From gfx10 on, each kernel chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    pub(crate) fn of(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|wave| wave.lanes() == lanes)
    }

    pub(crate) fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}
