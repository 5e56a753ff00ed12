//! From rows of the input to a strip of finite column scores.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::batch::Batch;
use crate::columns::Columns;
use crate::error::{Error, Result};
use crate::halves::widen_rows;
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, max_abs};
use crate::simd::product::Product;
use crate::simd::scaling::{Scaling, scale_entry, scale_tile};
use crate::simd::tile::{load, tiles_of};

/// Reads one part of the input, a strip at a time.
pub(super) struct Reader<'a, T> {
    pub input: &'a Batch<'a, T>,
    /// The input's name in error messages.
    name: &'static str,
    /// One for each column of the input, or empty.
    scaling: &'a [Scaling<T>],
    /// Linear learners that score each row before it is loaded.
    by_row: Option<&'a Product<T>>,
    /// Learners that score the tile after it is loaded.
    by_tile: Option<&'a Columns<T>>,
    /// The columns that are loaded.
    width: usize,
    /// A strip's rows, if they must be computed or made dense before they can be loaded.
    pub staged: Vec<T>,
    /// Whether a score of minus infinity is a logit like any other.
    pub takes_minus_infinity: bool,
    /// Whether a row that is not finite is marked in `invalid`, or is an error.
    pub marks_invalid: bool,
    /// A bit for each such row of the last strip. Its values have been replaced by zeros.
    pub invalid: u128,
}

impl<'a, T: Real> Reader<'a, T> {
    /// A reader for `rows` rows of the input.
    #[inline(always)]
    pub fn new<S: Simd>(
        input: &'a Batch<'a, T>,
        name: &'static str,
        scaling: &'a [Scaling<T>],
        columns: Option<&'a Columns<T>>,
        rows: usize,
    ) -> Self {
        let lanes = Lanes::<T, S>::LEN;
        let prefers_rows = match input {
            // So few rows would leave most lanes idle.
            Batch::Dense(_) | Batch::Halves(_) => rows <= lanes / 4,
            // Only stored entries need work, unless centering turns the zeros into something else.
            Batch::Sparse(_) => scaling.iter().all(|scaling| scaling.center == T::default()),
        };
        let by_row = columns.and_then(Columns::as_linear).filter(|product| {
            prefers_rows || product.is_spread() || long_rows(input, scaling, product).is_some()
        });
        let by_tile = columns.filter(|_| by_row.is_none());
        let width = by_row.map_or(input.shape()[1], |product| product.outputs);
        Self {
            input,
            name,
            scaling,
            by_row,
            by_tile,
            width,
            staged: Vec::new(),
            takes_minus_infinity: false,
            marks_invalid: false,
            invalid: 0,
        }
    }

    /// The vectors that hold a strip of this many tiles, and its scores.
    pub fn buffer(&self, tiles: usize) -> usize {
        let of_scores =
            |columns: &Columns<T>| (tiles - 1) * columns.count() + columns.padded_outputs();
        tiles * self.width + self.by_tile.map_or(0, of_scores)
    }

    /// The vectors that are needed only during `read`.
    pub fn scratch(&self) -> usize {
        self.by_tile.map_or(0, Columns::scratch)
    }

    /// The scores of `count` rows from row `first` on. They still need [`Self::check`].
    #[inline(always)]
    pub fn read<'b, S: Simd>(
        &mut self,
        simd: S,
        rows @ [_, count]: [usize; 2],
        buffer: &'b mut [Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
    ) -> Result<&'b mut [Lanes<T, S>]> {
        let lanes = Lanes::<T, S>::LEN;
        let tiles = count.div_ceil(lanes);
        self.invalid = 0;
        let (strip, scores) = buffer.split_at_mut(tiles * self.width);
        match (self.input, self.by_row) {
            (Batch::Dense(matrix), None) => load(simd, matrix, rows, strip),
            _ => load(simd, &self.stage(simd, rows)?, [0, count], strip),
        }
        if self.by_row.is_none() && !self.scaling.is_empty() {
            for tile in 0..tiles {
                scale_tile::<S, T>(self.scaling, &mut strip[tile * self.width..]);
            }
        }
        let Some(columns) = self.by_tile else { return Ok(strip) };
        for (tile, own_rows) in tiles_of(rows, lanes).enumerate() {
            let features = &mut strip[tile * self.width..][..self.width];
            // A linear score is not finite if a feature is not, but a kernel may hide that.
            if columns.as_linear().is_none() {
                self.check(simd, features, tile, own_rows)?;
            }
            columns.score(simd, features, scratch, &mut scores[tile * columns.count()..]);
        }
        Ok(&mut scores[..tiles * columns.count()])
    }

    /// Each row's scores if they are computed by row, and else each row in full.
    #[simd]
    fn stage<S: Simd>(&mut self, simd: S, [first, count]: [usize; 2]) -> Result<Matrix<'_, T>> {
        // A product writes whole panels.
        let stride = self.by_row.map_or(self.width, Product::padded_outputs);
        self.staged.resize(count * stride, T::default());
        if let (Batch::Halves(matrix), None) = (self.input, self.by_row) {
            return widen_rows(simd, matrix, [first, count], &mut self.staged);
        }
        if let Some(product) = self.by_row
            && let Some(matrix) = long_rows(self.input, self.scaling, product).filter(|_| count > 1)
        {
            product.apply_to_rows(simd, matrix, [first, count], &mut self.staged);
            return Matrix::strided(&self.staged, [count, self.width], Order::RowMajor, stride);
        }
        let scaling = self.scaling;
        let scale = |entry| scale_entry(scaling, entry);
        for (row, staged) in (first..first + count).zip(self.staged.chunks_exact_mut(stride)) {
            match (*self.input, self.by_row) {
                (Batch::Sparse(matrix), Some(product)) => {
                    product.apply_to_row(simd, matrix.entries(row)?.map(scale), staged);
                }
                (Batch::Dense(matrix), Some(product)) if matrix.order() == Order::RowMajor => {
                    let entries = matrix.line(row).iter().copied().enumerate();
                    product.apply_to_row(simd, entries.map(scale), staged);
                }
                (_, Some(product)) => {
                    product.apply_to_row(simd, self.input.dense_entries(row).map(scale), staged);
                }
                (_, None) => self.input.write_row(simd, row, staged)?,
            }
        }
        Matrix::strided(&self.staged, [count, self.width], Order::RowMajor, stride)
    }

    /// The largest magnitude in each row of the strip's tile `number`, or why it is not finite.
    #[inline(always)]
    pub fn check<S: Simd>(
        &mut self,
        simd: S,
        tile: &mut [Lanes<T, S>],
        number: usize,
        rows: [usize; 2],
    ) -> Result<Lanes<T, S>> {
        let largest = max_abs::<S, T>(simd, tile);
        if largest.is_finite().all_true() {
            Ok(largest)
        } else {
            self.mend(simd, tile, number, rows)
        }
    }

    #[simd]
    fn mend<S: Simd>(
        &mut self,
        simd: S,
        tile: &mut [Lanes<T, S>],
        number: usize,
        [first, count]: [usize; 2],
    ) -> Result<Lanes<T, S>> {
        let used = u64::MAX >> (64 - count);
        let mut faulty = !max_abs::<S, T>(simd, tile).is_finite();
        if self.takes_minus_infinity {
            faulty &= tile.iter().fold(!faulty, |any, value| any | !value.simd_le(T::MAX));
        }
        let rows = faulty.to_bitmask() & used;
        if rows != 0 && !self.marks_invalid {
            return Err(self.describe_fault(first + rows.trailing_zeros() as usize));
        }
        self.invalid |= u128::from(rows) << (number * Lanes::<T, S>::LEN);
        for value in tile.iter_mut() {
            *value = faulty.select(constant::<S, T>(simd, 0.0), *value);
        }
        Ok(max_abs::<S, T>(simd, tile))
    }

    /// Why a row's features or scores are not finite.
    #[cold]
    fn describe_fault(&self, row: usize) -> Error {
        let is_fault = |&(_, value): &(usize, T)| {
            !(value.finite() || (self.takes_minus_infinity && value < T::default()))
        };
        let fault = match self.input {
            Batch::Dense(_) | Batch::Halves(_) => self.input.dense_entries(row).find(is_fault),
            Batch::Sparse(matrix) => {
                matrix.entries(row).ok().and_then(|mut row| row.find(is_fault))
            }
        };
        match fault {
            Some((column, _)) => Error::NotFinite { name: self.name, row, column },
            None => Error::Overflow { row },
        }
    }
}

/// The input, if its rows are best multiplied where they are, with the outputs across the lanes.
fn long_rows<'a, T: Real>(
    input: &'a Batch<'a, T>,
    scaling: &[Scaling<T>],
    product: &Product<T>,
) -> Option<&'a Matrix<'a, T>> {
    let Batch::Dense(matrix) = input else { return None };
    let is_plain = matrix.order() == Order::RowMajor && scaling.is_empty() && !product.is_spread();
    (is_plain && product.inputs >= 4 * product.padded_outputs()).then_some(matrix)
}
