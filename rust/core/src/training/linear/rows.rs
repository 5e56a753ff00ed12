//! Some training rows, and their two products: with coefficients, and with a factor for each row.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::csr::Csr;
use crate::error::Result;
use crate::input::Input;
use crate::matrix::Matrix;

/// A dense row's length is a multiple of this, so that it is whole vectors at every level.
pub(super) const ROW_MULTIPLE: usize = 8;
/// Dense rows that are taken together, so that a vector of coefficients is loaded once for all.
const GROUP: usize = 4;

pub(super) enum Rows<'a> {
    Dense { lines: Vec<&'a [f64]>, width: usize },
    Sparse(SparseRows),
}

/// A copy of sparse rows, with their features numbered anew so that unused ones cost nothing.
#[derive(Default)]
pub(super) struct SparseRows {
    entries: Vec<(u32, f64)>,
    ends: Vec<usize>,
    /// The former number of each feature.
    features: Vec<usize>,
}

impl SparseRows {
    fn gather<Row: Iterator<Item = (usize, f64)>>(
        rows: impl Iterator<Item = Row>,
        width: usize,
    ) -> Self {
        let mut own = Self::default();
        // One more than each feature's new number, or 0 until it is met.
        let mut places = vec![0u32; width];
        for row in rows {
            for (feature, value) in row {
                if places[feature] == 0 {
                    own.features.push(feature);
                    places[feature] = own.features.len() as u32;
                }
                own.entries.push((places[feature] - 1, value));
            }
            own.ends.push(own.entries.len());
        }
        own
    }

    #[inline(always)]
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.entries[start..self.ends[row]].iter().map(|&(place, value)| (place as usize, value))
    }
}

impl<'a> Rows<'a> {
    pub fn new(input: Input<'a, f64>, members: &[usize]) -> Result<Self> {
        match input {
            Input::Dense(matrix) => Ok(Self::dense(matrix, members)),
            Input::Sparse(matrix) => Self::sparse(matrix, members),
        }
    }

    fn dense(matrix: Matrix<'a, f64>, members: &[usize]) -> Self {
        let lines = members.iter().map(|&row| matrix.line(row)).collect();
        Self::Dense { lines, width: matrix.columns() }
    }

    fn sparse(matrix: Csr<'a, f64>, members: &[usize]) -> Result<Self> {
        let rows = members.iter().map(|&row| matrix.entries(row)).collect::<Result<Vec<_>>>()?;
        Ok(Self::Sparse(SparseRows::gather(rows.into_iter(), matrix.columns)))
    }

    pub fn subset(&self, places: &[usize]) -> Self {
        match self {
            Self::Dense { lines, width } => {
                Self::Dense { lines: places.iter().map(|&row| lines[row]).collect(), width: *width }
            }
            Self::Sparse(own) => {
                let rows = places.iter().map(|&row| own.row(row));
                Self::Sparse(SparseRows::gather(rows, self.width()))
            }
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Dense { width, .. } => *width,
            Self::Sparse(own) => own.features.len(),
        }
    }

    /// The number that one of these features has in the rows that these were taken from.
    fn former(&self, feature: usize) -> usize {
        match self {
            Self::Dense { .. } => feature,
            Self::Sparse(own) => own.features[feature],
        }
    }

    /// The entries for these rows' features, from one for each former feature.
    pub fn narrow(&self, values: &[f64]) -> Vec<f64> {
        (0..self.width()).map(|feature| values[self.former(feature)]).collect()
    }

    /// The inverse of [`Self::narrow`]. It leaves the other entries alone.
    pub fn widen(&self, values: &[f64], wide: &mut [f64]) {
        values.iter().enumerate().for_each(|(feature, &value)| wide[self.former(feature)] = value);
    }

    /// Writes each row's dot product with `coefficients`.
    #[simd]
    pub fn score<S: Simd>(&self, simd: S, coefficients: &[f64], scores: &mut [f64]) {
        match self {
            Self::Dense { lines, .. } => {
                for (lines, scores) in lines.chunks(GROUP).zip(scores.chunks_mut(GROUP)) {
                    let group = std::array::from_fn(|place| lines[place.min(lines.len() - 1)]);
                    let products = dots::<S, GROUP>(simd, group, coefficients);
                    for (score, &product) in scores.iter_mut().zip(&products[..lines.len()]) {
                        *score = product;
                    }
                }
            }
            Self::Sparse(own) => {
                for (row, score) in scores[..own.ends.len()].iter_mut().enumerate() {
                    *score = own.row(row).map(|(place, value)| coefficients[place] * value).sum();
                }
            }
        }
    }

    /// Adds each row, times its factor, to `sums`.
    #[simd]
    pub fn accumulate<S: Simd>(&self, simd: S, factors: &[f64], sums: &mut [f64]) {
        match self {
            Self::Dense { lines, .. } => {
                let Some(&any) = lines.first() else { return };
                let mut group = [(any, 0.0); GROUP];
                let mut count = 0;
                for (&line, &factor) in lines.iter().zip(factors) {
                    // A row of factor 0 is overwritten by the next, which needs no branch.
                    group[count % GROUP] = (line, factor);
                    count += usize::from(factor != 0.0);
                    if count == GROUP {
                        add_scaled(simd, group, sums);
                        count = 0;
                    }
                }
                group[..count].iter().for_each(|&row| add_scaled(simd, [row], sums));
            }
            Self::Sparse(own) => {
                let factors = factors[..own.ends.len()].iter().enumerate();
                for (row, &factor) in factors.filter(|&(_, &factor)| factor != 0.0) {
                    own.row(row).for_each(|(place, value)| sums[place] += factor * value);
                }
            }
        }
    }

    /// Adds the squares of each row, times its factor, to `sums`.
    #[inline(always)]
    pub fn accumulate_squares(&self, factors: &[f64], sums: &mut [f64]) {
        for (row, &factor) in factors.iter().enumerate() {
            match self {
                Self::Dense { lines, .. } => {
                    sums.iter_mut().zip(lines[row]).for_each(|(sum, x)| *sum += factor * x * x);
                }
                Self::Sparse(own) => {
                    own.row(row).for_each(|(place, x)| sums[place] += factor * x * x)
                }
            }
        }
    }
}

/// The dot product of each line with `other`.
#[inline(always)]
pub(super) fn dots<S: Simd, const N: usize>(
    simd: S,
    lines: [&[f64]; N],
    other: &[f64],
) -> [f64; N] {
    let lanes = S::f64s::LEN;
    let mut sums = [S::f64s::splat(simd, 0.0); N];
    let vectors = other.chunks_exact(lanes);
    let whole = other.len() - vectors.remainder().len();
    for (start, vector) in (0..).step_by(lanes).zip(vectors) {
        let vector = S::f64s::from_slice(simd, vector);
        for (sum, line) in sums.iter_mut().zip(lines) {
            *sum = S::f64s::from_slice(simd, &line[start..start + lanes]).mul_add(vector, *sum);
        }
    }
    let mut totals = [0.0; N];
    for ((total, sum), line) in totals.iter_mut().zip(sums).zip(lines) {
        let rest = line[whole..].iter().zip(&other[whole..]);
        *total = rest.fold(sum.reduce_sum(), |total, (a, b)| total + a * b);
    }
    totals
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    dots(simd, [a], b)[0]
}

/// Adds each line, times its factor, to `sums`, which are whole vectors.
#[inline(always)]
pub(super) fn add_scaled<S: Simd, const N: usize>(
    simd: S,
    lines: [(&[f64], f64); N],
    sums: &mut [f64],
) {
    let lanes = S::f64s::LEN;
    for (start, sums) in (0..).step_by(lanes).zip(sums.chunks_exact_mut(lanes)) {
        let mut sum = S::f64s::from_slice(simd, sums);
        for (line, factor) in lines {
            sum = S::f64s::from_slice(simd, &line[start..start + lanes]).mul_add(factor, sum);
        }
        sum.store_slice(sums);
    }
}
