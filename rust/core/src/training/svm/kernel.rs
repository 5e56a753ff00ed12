//! Lines of the RBF kernel matrix among some rows, computed when they are first needed.
//!
//! Most rows are never support vectors, so most lines are never computed, and the others serve
//! every fold. When the cache is full, the oldest line makes room.

use std::collections::VecDeque;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::error::Result;
use crate::input::Input;
use crate::simd::math::exp;
use crate::simd::tile::MAX_LANES;

/// The most kernel values that are kept: 256 MB.
const CACHE_ENTRIES: usize = 1 << 26;
/// Rows whose distances are summed side by side, enough to hide the latency of a multiply-add.
const BLOCK: usize = 4 * MAX_LANES;
/// A smaller exponent would give subnormal values, which are slow.
const MIN_EXPONENT: f32 = -60.0;

enum Points {
    /// For each block of rows and then each feature, its values.
    Dense { blocks: Vec<[f32; BLOCK]>, width: usize },
    /// Each row's entries and squared norm, and room for one row in full.
    Sparse { rows: Vec<(Vec<(usize, f32)>, f64)>, full: Vec<f32> },
}

pub(super) struct KernelLines {
    points: Points,
    gamma: f32,
    /// A line is empty unless it is cached.
    lines: Vec<Vec<f32>>,
    cached: VecDeque<usize>,
}

impl KernelLines {
    pub fn new(input: Input<'_, f32>, members: &[usize], gamma: f64) -> Result<Self> {
        let width = input.shape()[1];
        let points = match input {
            Input::Dense(matrix) => {
                let mut blocks = vec![[0.0; BLOCK]; members.len().div_ceil(BLOCK) * width];
                for (place, &row) in members.iter().enumerate() {
                    let block = &mut blocks[place / BLOCK * width..][..width];
                    for (feature, values) in block.iter_mut().enumerate() {
                        values[place % BLOCK] = matrix.get(row, feature);
                    }
                }
                Points::Dense { blocks, width }
            }
            Input::Sparse(matrix) => {
                let copy = |&row: &usize| {
                    let entries: Vec<(usize, f32)> = matrix.entries(row)?.collect();
                    let norm = entries.iter().map(|&(_, value)| f64::from(value).powi(2)).sum();
                    Ok((entries, norm))
                };
                let rows = members.iter().map(copy).collect::<Result<_>>()?;
                Points::Sparse { rows, full: vec![0.0; width] }
            }
        };
        let lines = vec![Vec::new(); members.len()];
        Ok(Self { points, gamma: gamma as f32, lines, cached: VecDeque::new() })
    }

    /// The length of a line, which is padded to whole vectors.
    pub fn padded_len(&self) -> usize {
        self.lines.len().next_multiple_of(BLOCK)
    }

    /// A line that [`Self::load`] has just made ready.
    pub fn line(&self, member: usize) -> &[f32] {
        &self.lines[member]
    }

    /// Makes the line of `member` ready, and keeps that of `kept`.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, member: usize, kept: usize) {
        if self.lines[member].is_empty() {
            self.compute(simd, member, kept);
        }
    }

    #[simd]
    fn compute<S: Simd>(&mut self, simd: S, member: usize, kept: usize) {
        let mut line = Vec::new();
        if self.cached.len() >= (CACHE_ENTRIES / self.padded_len()).max(2) {
            let oldest = usize::from(self.cached[0] == kept);
            let evicted = self.cached.remove(oldest).expect("two lines are cached");
            line = std::mem::take(&mut self.lines[evicted]);
        }
        line.resize(self.padded_len(), 0.0);
        self.points.squared_distances(simd, member, &mut line);
        for values in line.chunks_exact_mut(S::f32s::LEN) {
            let exponents = S::f32s::from_slice(simd, values) * -self.gamma;
            exp::<S, f32>(simd, exponents.max(MIN_EXPONENT).min(0.0)).store_slice(values);
        }
        self.lines[member] = line;
        self.cached.push_back(member);
    }
}

impl Points {
    #[inline(always)]
    fn squared_distances<S: Simd>(&mut self, simd: S, member: usize, distances: &mut [f32]) {
        match self {
            Self::Dense { blocks, width } => {
                let lanes = S::f32s::LEN;
                let own = &blocks[member / BLOCK * *width..][..*width];
                let own: Vec<f32> = own.iter().map(|values| values[member % BLOCK]).collect();
                for (block, distances) in
                    blocks.chunks_exact(*width).zip(distances.chunks_exact_mut(BLOCK))
                {
                    let mut sums = [S::f32s::splat(simd, 0.0); BLOCK / 4];
                    let sums = &mut sums[..BLOCK / lanes];
                    for (values, &value) in block.iter().zip(&own) {
                        for (sum, values) in sums.iter_mut().zip(values.chunks_exact(lanes)) {
                            let difference = S::f32s::from_slice(simd, values) - value;
                            *sum = difference.mul_add(difference, *sum);
                        }
                    }
                    for (sum, distances) in sums.iter().zip(distances.chunks_exact_mut(lanes)) {
                        sum.store_slice(distances);
                    }
                }
            }
            Self::Sparse { rows, full } => {
                let (own, own_norm) = &rows[member];
                own.iter().for_each(|&(feature, value)| full[feature] = value);
                for ((entries, norm), distance) in rows.iter().zip(distances) {
                    let product = |&(feature, value): &(usize, f32)| {
                        f64::from(full[feature]) * f64::from(value)
                    };
                    *distance =
                        (own_norm + norm - 2.0 * entries.iter().map(product).sum::<f64>()) as f32;
                }
                own.iter().for_each(|&(feature, _)| full[feature] = 0.0);
            }
        }
    }
}
