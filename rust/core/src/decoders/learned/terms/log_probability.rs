//! The log of a classifier's probability for each class.

use fearless_simd::prelude::*;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::requirements::Requirements;
use crate::error::{Result, expect_all, expect_size};
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::math::ln;

/// Evidence from scores that are probabilities.
#[derive(Debug, Clone)]
pub struct LogProbability<T> {
    columns: Vec<usize>,
    floor: T,
    width: usize,
}

impl<T: Real> LogProbability<T> {
    /// `columns` names the column of each class. `floor` is added first, since a probability of 0
    /// is seldom true.
    pub fn new(code: &Code, columns: &[i32], floor: f64) -> Result<Self> {
        expect_size("columns", "entries", columns.len(), code.classes())?;
        expect_all("floor", &[floor], "from 1e-30 to 1e30", |floor| {
            (1e-30..=1e30).contains(&floor)
        })?;
        let checked = columns.iter().map(|&column| code.check_column("a class's column", column));
        Ok(Self {
            columns: checked.collect::<Result<_>>()?,
            floor: T::of(floor),
            width: code.columns(),
        })
    }
}

impl<T: Real> Evidence<T> for LogProbability<T> {
    fn requirements(&self) -> Requirements {
        let classes = self.columns.len();
        Requirements { columns: self.width, classes, scratch: 0, work: 20 * classes }
    }

    fn logit_factor(&self) -> f64 {
        1.0
    }

    #[inline(always)]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        _: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    ) {
        for (value, &column) in values.iter_mut().zip(&self.columns) {
            *value = ln::<S, T>(simd, scores[column].max(T::default()) + self.floor);
        }
    }
}
