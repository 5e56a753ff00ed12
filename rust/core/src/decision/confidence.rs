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
    /// The top probability, except that within about 6e-11 of 1 it keeps rising with the log-odds,
    /// where the probability itself would round to 1 and tie.
    Odds,
}

impl Confidence {
    pub(super) fn is_probability(self) -> bool {
        matches!(self, Self::Probability | Self::Odds)
    }
}

impl FromStr for Confidence {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "loss" => Ok(Self::Loss),
            "margin" => Ok(Self::Margin),
            "probability" => Ok(Self::Probability),
            "odds" => Ok(Self::Odds),
            _ => Err(Error::Choice {
                name: "confidence",
                value: name.to_owned(),
                choices: "loss, margin, probability, odds",
            }),
        }
    }
}
