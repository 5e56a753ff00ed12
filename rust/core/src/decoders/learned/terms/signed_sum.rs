//! Half the sum, over some columns, of the score times the class's code entry.
//!
//! With a ceiling on each such margin, a column counts only as far as it speaks against the class.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::scale::expect_bounded;
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::sums::{Plain, Sums, signed_inputs};

/// Evidence from how well the scores of some columns agree with each class's code word.
#[derive(Debug, Clone)]
pub struct SignedSum<T> {
    columns: Vec<usize>,
    ceiling: T,
    sums: Sums<T>,
    requirements: Requirements,
}

impl<T: Real> SignedSum<T> {
    /// `columns` are the columns of the code to sum, in rising order. There may be none.
    pub fn new(code: &Code, columns: &[i32], ceiling: Option<f64>) -> Result<Self> {
        expect_bounded(ceiling.as_slice())?;
        let ceiling = ceiling.map_or(T::MAX, T::of);
        const NAME: &str = "a summed column";
        let checked = columns.iter().map(|&column| code.check_column(NAME, column));
        let columns = checked.collect::<Result<Vec<usize>>>()?;
        if let Some(pair) = columns.windows(2).find(|pair| pair[0] >= pair[1]) {
            let requirement = "above the one before it";
            return Err(Error::Parameter { name: NAME, value: pair[1] as f64, requirement });
        }
        let lists =
            code.words().map(|word| signed_inputs(columns.iter().map(|&column| word[column])));
        let sums = Sums::shared(2 * columns.len(), 2, lists);
        let requirements = Requirements {
            columns: code.columns(),
            classes: code.classes(),
            scratch: sums.slots(),
            work: sums.work(),
        };
        Ok(Self { columns, ceiling, sums, requirements })
    }
}

impl<T: Real> Evidence<T> for SignedSum<T> {
    fn requirements(&self) -> Requirements {
        self.requirements
    }

    fn logit_factor(&self) -> f64 {
        0.5
    }

    #[simd]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    ) {
        let (inputs, _) = self.sums.inputs(scratch).as_chunks_mut();
        for (sides, &column) in inputs.iter_mut().zip(&self.columns) {
            *sides = [scores[column].min(self.ceiling), (-scores[column]).min(self.ceiling)];
        }
        self.sums.evaluate::<S, Plain>(simd, scratch, values);
    }
}
