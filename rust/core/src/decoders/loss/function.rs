//! The loss of one score, for a class on either side of its column.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use fearless_simd::prelude::*;

use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::{exp, sign, softplus_tail};

/// The loss of a margin `z`, a score times its code entry. Every loss is 1 at 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// `max(0, 1 - z)`
    Hinge,
    /// `1 - sign z`
    Hamming,
    /// `1 - z`
    Linear,
    /// `(1 - z)^2`
    Quadratic,
    /// `exp(-z)`
    Exponential,
    /// `log2(1 + exp(-z))`
    Logistic,
    /// `log2(1 + exp(-2z))`
    Deviance,
}

impl FromStr for Loss {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "hinge" => Self::Hinge,
            "hamming" => Self::Hamming,
            "linear" => Self::Linear,
            "quadratic" => Self::Quadratic,
            "exponential" => Self::Exponential,
            "logistic" => Self::Logistic,
            "deviance" => Self::Deviance,
            _ => {
                let choices = "hinge, hamming, linear, quadratic, exponential, logistic, deviance";
                return Err(Error::Choice { name: "loss", value: name.to_owned(), choices });
            }
        })
    }
}

impl Loss {
    /// The loss of a score and of its negative.
    #[inline(always)]
    pub(super) fn of_both_sides<S: Simd, T: Real>(
        self,
        simd: S,
        score: Lanes<T, S>,
    ) -> [Lanes<T, S>; 2] {
        let zero = constant::<S, T>(simd, 0.0);
        let one = constant::<S, T>(simd, 1.0);
        match self {
            Self::Hinge => [(one - score).max(zero), (one + score).max(zero)],
            Self::Hamming => [one - sign::<S, T>(simd, score), one + sign::<S, T>(simd, score)],
            Self::Linear => [one - score, one + score],
            Self::Quadratic => [(one - score) * (one - score), (one + score) * (one + score)],
            Self::Exponential => {
                let grown = exp::<S, T>(simd, score);
                [one / grown, grown]
            }
            Self::Logistic | Self::Deviance => {
                let z = if self == Self::Deviance { score + score } else { score };
                // An abstention must cost exactly 1, or it would break ties between classes.
                let tail =
                    z.simd_eq(zero).select(one, softplus_tail::<S, T>(simd, z) * T::of(LOG2_E));
                [
                    (-z).max(zero).mul_add(T::of(LOG2_E), tail),
                    z.max(zero).mul_add(T::of(LOG2_E), tail),
                ]
            }
        }
    }
}
