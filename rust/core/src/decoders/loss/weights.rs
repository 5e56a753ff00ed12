//! How much each entry of the code counts in its class's loss.

use crate::code::Code;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::real::power_of_two_below;

/// How much each entry of the code counts.
#[derive(Debug, Clone, Copy)]
pub enum Weights<'a> {
    /// Zeros count for nothing, and the other entries equally.
    Nonzero,
    /// All entries count equally.
    Uniform,
    /// A weight for each entry.
    Given(Matrix<'a, f64>),
}

impl Weights<'_> {
    /// The weighting called `"nonzero"` or `"uniform"`.
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "nonzero" => Ok(Self::Nonzero),
            "uniform" => Ok(Self::Uniform),
            _ => Err(Error::Choice {
                name: "weights",
                value: name.to_owned(),
                choices: "nonzero, uniform, or an array",
            }),
        }
    }
}

/// Turns a class's sum over its nonzero entries into its loss: `(sum + of_zeros) / divisor`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Normalizer<T> {
    /// The loss of the class's zero entries, which is their weight, as every loss is 1 at 0.
    pub of_zeros: T,
    pub divisor: T,
}

/// Weights that were checked against a code.
#[derive(Debug, Clone)]
pub(super) struct CheckedWeights {
    /// Each row scaled so that its largest weight is between 1 and 2, or `None` if all are 1.
    pub entries: Option<Vec<f64>>,
    /// One for each class.
    pub normalizers: Vec<Normalizer<f64>>,
}

impl CheckedWeights {
    pub fn new(code: &Code, weights: Weights<'_>, normalize: bool) -> Result<Self> {
        match weights {
            Weights::Nonzero => Ok(Self::equal(code, false, normalize)),
            Weights::Uniform => Ok(Self::equal(code, true, normalize)),
            Weights::Given(matrix) => Self::given(code, matrix, normalize),
        }
    }

    fn equal(code: &Code, zeros_count: bool, normalize: bool) -> Self {
        let normalizer = |word: &[i8]| {
            let nonzero = word.iter().filter(|&&sign| sign != 0).count();
            let counted = if zeros_count { word.len() } else { nonzero };
            let divisor = if normalize { counted as f64 } else { 1.0 };
            Normalizer { of_zeros: (counted - nonzero) as f64, divisor }
        };
        Self { entries: None, normalizers: code.words().map(normalizer).collect() }
    }

    fn given(code: &Code, matrix: Matrix<'_, f64>, normalize: bool) -> Result<Self> {
        matrix.expect_shape("weights", [code.classes(), code.columns()])?;
        let mut entries = matrix.to_vec();
        let mut normalizers = Vec::with_capacity(code.classes());
        for (class, weights) in entries.chunks_exact_mut(code.columns()).enumerate() {
            let unit = rescale(class, weights, normalize)?;
            let zeros = weights.iter().zip(code.word(class)).filter(|(_, sign)| **sign == 0);
            let of_zeros = zeros.map(|(weight, _)| weight).sum();
            let divisor = if normalize { weights.iter().sum() } else { 1.0 / unit };
            normalizers.push(Normalizer { of_zeros, divisor });
        }
        Ok(Self { entries: Some(entries), normalizers })
    }
}

/// Checks one class's weights and divides them by a power of two, which it returns.
fn rescale(row: usize, weights: &mut [f64], normalize: bool) -> Result<f64> {
    if let Some(column) = weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        return Err(Error::DecodingWeight { row, column, value: weights[column] });
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 || !(normalize || (1e-12..=1e12).contains(&largest)) {
        return Err(Error::DecodingWeightScale { row, value: largest });
    }
    let unit = power_of_two_below(largest);
    weights.iter_mut().for_each(|weight| *weight /= unit);
    Ok(unit)
}
