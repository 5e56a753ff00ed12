use std::str::FromStr;

use crate::error::{Error, Result};

/// What measures how sure a decision is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confidence {
    /// Minus the least loss.
    Loss,
    /// The runner-up's loss minus the least.
    Margin,
    /// The top probability.
    Probability,
}

impl FromStr for Confidence {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "loss" => Ok(Self::Loss),
            "margin" => Ok(Self::Margin),
            "probability" => Ok(Self::Probability),
            _ => Err(Error::Choice {
                name: "confidence",
                value: name.to_owned(),
                choices: "loss, margin, probability",
            }),
        }
    }
}
