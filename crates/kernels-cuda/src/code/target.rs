//! What code is compiled for, and which GPUs can run it.

use std::{fmt, str::FromStr};

use crate::Error;

const OLDEST: u32 = 75;
/// From here on, plans rely on clusters and overlapped launches, which older PTX leaves out.
const HOPPER: u32 = 90;

/// An architecture, numbered as NVIDIA does: 86 is compute capability 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Machine code, as in `sm_90`.
    Cubin(u32),
    /// PTX, as in `compute_90`, which the driver compiles for that GPU or a newer one.
    Ptx(u32),
}

impl Target {
    /// The targets whose code this GPU runs, best first.
    pub(super) fn for_gpu((major, minor): (u32, u32)) -> Result<Vec<Target>, Error> {
        let own = major * 10 + minor;
        if own < OLDEST {
            return Err(Error::OldGpu(major, minor));
        }
        let cubins = (OLDEST.max(major * 10)..=own).rev().map(Target::Cubin);
        let oldest_ptx = if own >= HOPPER { HOPPER } else { OLDEST };
        Ok(cubins.chain((oldest_ptx..=own).rev().map(Target::Ptx)).collect())
    }

    /// The architecture's number.
    pub fn number(self) -> u32 {
        let (Target::Cubin(number) | Target::Ptx(number)) = self;
        number
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Target::Cubin(_) => "cubin",
            Target::Ptx(_) => "ptx",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Cubin(number) => write!(f, "sm_{number}"),
            Target::Ptx(number) => write!(f, "compute_{number}"),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number =
            |prefix| text.strip_prefix(prefix)?.parse().ok().filter(|&number| number >= OLDEST);
        let target = number("sm_").map(Target::Cubin).or(number("compute_").map(Target::Ptx));
        target.ok_or_else(|| Error::Target(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_takes_cubins_of_its_generation_and_ptx_with_its_features() {
        let ada = Target::for_gpu((8, 9)).unwrap();
        assert_eq!(ada[0], Target::Cubin(89));
        assert!(ada.contains(&Target::Cubin(80)) && ada.contains(&Target::Ptx(75)));
        assert!(!ada.contains(&Target::Cubin(75)) && !ada.contains(&Target::Ptx(90)));
        let blackwell = Target::for_gpu((12, 0)).unwrap();
        assert!(blackwell.contains(&Target::Ptx(90)) && !blackwell.contains(&Target::Ptx(80)));
        assert!(Target::for_gpu((7, 0)).unwrap_err().to_string().contains("7.5"));
    }

    #[test]
    fn names_parse_back() {
        for target in [Target::Cubin(90), Target::Ptx(120)] {
            assert_eq!(target.to_string().parse::<Target>().unwrap(), target);
        }
        for text in ["90", "sm_60", "sm_90 --x", ""] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
