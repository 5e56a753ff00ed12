//! Moving rows between a matrix and the lanes of a tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::compute::prefetch;
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::Lanes;

/// The most lanes of any vector: sixteen `f32` in 512 bits.
pub(crate) const MAX_LANES: usize = 16;

/// The transpose of the square whose vectors `line` gives, in the first `LEN` places.
#[inline(always)]
fn transpose<S: Simd, V: SimdBase<S>>(line: impl Fn(usize) -> V) -> [V; MAX_LANES] {
    // Written out, because a loop here would keep the square out of the registers.
    macro_rules! lines {
        ($($place:literal)*) => { [$(line($place % V::LEN)),*] };
    }
    let mut square = lines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    // Each perfect shuffle moves one bit of the row number into the column number.
    for _ in 0..V::LEN.ilog2() {
        let before = square;
        for pair in 0..V::LEN / 2 {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].interleave(before[pair + V::LEN / 2]);
        }
    }
    square
}

/// A vector from the front of `data`, padded with zeros if that is too short.
#[inline(always)]
pub(crate) fn read<S: Simd, T: Real>(simd: S, data: &[T]) -> Lanes<T, S> {
    let lanes = Lanes::<T, S>::LEN;
    match data.get(..lanes) {
        Some(whole) => Lanes::<T, S>::from_slice(simd, whole),
        None => Lanes::<T, S>::from_slice(simd, &padded(data)[..lanes]),
    }
}

#[cold]
fn padded<T: Real>(data: &[T]) -> [T; MAX_LANES] {
    let mut padded = [T::default(); MAX_LANES];
    padded[..data.len()].copy_from_slice(data);
    padded
}

/// Loads `count` rows from row `first` on, as one vector for each column.
///
/// `tile` has room for the columns rounded up to whole vectors. Lanes past `count` mean nothing.
#[simd]
pub(crate) fn load<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<'_, T>,
    [first, count]: [usize; 2],
    tile: &mut [Lanes<T, S>],
) {
    let (data, stride, lanes) = (matrix.data, matrix.stride, Lanes::<T, S>::LEN);
    if matrix.order == Order::ColumnMajor {
        for (column, vector) in tile[..matrix.columns].iter_mut().enumerate() {
            prefetch(data, column * stride + first + 512 / size_of::<T>());
            *vector = read(simd, &data[column * stride + first..]);
        }
        return;
    }
    let ahead = (4096 / size_of::<T>()).max(lanes * stride);
    // The last vector of a row may run on into the next row; those columns are never used.
    for (column, vectors) in (0..matrix.columns).step_by(lanes).zip(tile.chunks_exact_mut(lanes)) {
        let start = first * stride + column;
        let Some(window) =
            data.get(start..start + (lanes - 1) * stride + lanes).filter(|_| count == lanes)
        else {
            let row = |lane: usize| &data[start + lane.min(count - 1) * stride..];
            vectors.copy_from_slice(
                &transpose(
                    #[inline(always)]
                    |lane| read(simd, row(lane)),
                )[..lanes],
            );
            continue;
        };
        let row = |lane: usize| &window[lane * stride..][..lanes];
        // Keeping half of the columns lets the compiler drop half of the shuffles.
        if matrix.columns - column <= lanes / 2 {
            (0..lanes).step_by(2).for_each(|lane| prefetch(window, lane * stride + ahead));
            vectors[..lanes / 2].copy_from_slice(
                &transpose(
                    #[inline(always)]
                    |lane| Lanes::<T, S>::from_slice(simd, row(lane)),
                )[..lanes / 2],
            );
        } else {
            (0..lanes).for_each(|lane| prefetch(window, lane * stride + ahead));
            vectors.copy_from_slice(
                &transpose(
                    #[inline(always)]
                    |lane| Lanes::<T, S>::from_slice(simd, row(lane)),
                )[..lanes],
            );
        }
    }
}

/// Stores `count` lanes as rows at the front of `table`. It may overwrite the rows after them.
#[simd]
pub(crate) fn store<S: Simd, T: Real>(
    simd: S,
    tile: &[Lanes<T, S>],
    count: usize,
    table: &mut [T],
) {
    let lanes = Lanes::<T, S>::LEN;
    // The last vector of a row may spill into the next row, so it is written first.
    for (block, columns) in tile.chunks(lanes).enumerate().rev() {
        let square = transpose(
            #[inline(always)]
            |column| columns[column.min(columns.len() - 1)],
        );
        for (lane, row) in square[..count].iter().enumerate() {
            let rest = &mut table[lane * tile.len() + block * lanes..];
            match rest.get_mut(..lanes) {
                Some(whole) => row.store_slice(whole),
                None => rest[..columns.len()].copy_from_slice(&row.as_slice()[..columns.len()]),
            }
        }
    }
}
