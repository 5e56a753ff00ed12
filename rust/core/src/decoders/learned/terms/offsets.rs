//! A number for each class, whatever the row.

use fearless_simd::Simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::scale::expect_bounded;
use crate::decoders::requirements::Requirements;
use crate::error::{Result, expect_size};
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, splat};

/// Evidence that favours some classes from the start, as class weights do.
#[derive(Debug, Clone)]
pub struct Offsets<T> {
    offsets: Vec<T>,
    columns: usize,
}

impl<T: Real> Offsets<T> {
    /// `offsets` has an entry for each row of the code.
    pub fn new(code: &Code, offsets: &[f64]) -> Result<Self> {
        expect_size("offsets", "entries", offsets.len(), code.classes())?;
        expect_bounded(offsets)?;
        Ok(Self { offsets: convert(offsets), columns: code.columns() })
    }
}

impl<T: Real> Evidence<T> for Offsets<T> {
    fn requirements(&self) -> Requirements {
        let classes = self.offsets.len();
        Requirements { columns: self.columns, classes, scratch: 0, work: classes }
    }

    fn logit_factor(&self) -> f64 {
        1.0
    }

    #[inline(always)]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        _: &[Lanes<T, S>],
        _: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    ) {
        for (value, &offset) in values.iter_mut().zip(&self.offsets) {
            *value = splat(simd, offset);
        }
    }
}
