//! The best two of many logits and their rivals, with the classes across the lanes.
//!
//! A tile of so many classes is transposed in a burst, during which nothing else is computed. Rows
//! need no transposition, and are summed while the next ones arrive.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rivals::{add_up, share};
use crate::batch::Batch;
use crate::decoders::top_two::TopTwo;
use crate::halves::widen_rows;
use crate::matrix::Order;
use crate::real::Real;
use crate::simd::lanes::{Bits, Lanes, Mask, constant, splat};
use crate::simd::prefetch::prefetch;
use crate::simd::tile::{MAX_LANES, tiles_of};

/// Decodes a strip of logits, unless its rows are not contiguous or hold a value that is not finite.
///
/// `widened` is room for the rows of a tile, and is grown if it is needed.
#[simd]
pub(super) fn decode_rows<S: Simd, T: Real>(
    simd: S,
    logits: &Batch<'_, T>,
    rows: [usize; 2],
    halvings: T,
    widened: &mut Vec<T>,
    tops: &mut Vec<TopTwo<S, T>>,
) -> Option<()> {
    tops.clear();
    for own_rows @ [_, count] in tiles_of(rows, Lanes::<T, S>::LEN) {
        tops.push(match logits {
            Batch::Dense(matrix) if matrix.order() == Order::RowMajor => {
                let rows = matrix.rows_from(own_rows);
                decode_tile(simd, rows, rows, [count, matrix.stride()], halvings)?
            }
            Batch::Halves(halves) if halves.order() == Order::RowMajor => {
                widened.resize(count * halves.columns(), T::default());
                let matrix = widen_rows(simd, halves, own_rows, widened).ok()?;
                let rows = matrix.rows_from([0, count]);
                decode_tile(
                    simd,
                    rows,
                    halves.rows_from(own_rows),
                    [count, halves.stride()],
                    halvings,
                )?
            }
            _ => return None,
        });
    }
    Some(())
}

/// Decodes `count` rows. They came from `sources`, which lie `stride` apart.
#[inline(always)]
fn decode_tile<'a, S: Simd, T: Real, U: 'a>(
    simd: S,
    rows: impl Fn(usize) -> &'a [T],
    sources: impl Fn(usize) -> &'a [U],
    [count, stride]: [usize; 2],
    halvings: T,
) -> Option<TopTwo<S, T>> {
    let [mut label, mut runner_up, mut best, mut second, mut rivals] =
        [constant::<S, T>(simd, 0.0); 5];
    // Each pass is a loop of its own, so that one row's last steps overlap the next row's first.
    for lane in 0..count {
        [best[lane], second[lane]] = two_greatest(simd, rows(lane))?;
    }
    for lane in 0..count {
        let fetch = |class| prefetch(sources(lane), Lanes::<T, S>::LEN * stride + class);
        [label[lane], runner_up[lane], rivals[lane]] =
            sum_row(simd, rows(lane), [best[lane], second[lane]], halvings, fetch);
    }
    Some(TopTwo { rivals, ..TopTwo::new(simd, [label, runner_up], [-best, -second]) })
}

/// A row as a first vector that may be short, and the whole vectors after it.
#[inline(always)]
fn split<S: Simd, T: Real>(simd: S, row: &[T]) -> (Lanes<T, S>, &[T]) {
    let lanes = Lanes::<T, S>::LEN;
    let short = row.len() % lanes;
    let is_short = Mask::<T, S>::from_bitmask(simd, (1 << short) - 1);
    let first = Lanes::<T, S>::from_slice(simd, &row[..lanes]);
    (is_short.select(first, constant::<S, T>(simd, f64::NEG_INFINITY)), &row[short..])
}

/// The classes of a row's two greatest logits, and the rivals.
#[inline(always)]
fn sum_row<S: Simd, T: Real>(
    simd: S,
    row: &[T],
    [best, second]: [T; 2],
    halvings: T,
    fetch: impl Fn(usize),
) -> [T; 3] {
    let lanes = Lanes::<T, S>::LEN;
    let (head, whole) = split(simd, row);
    // Going backwards, the last match that a lane sees is its first.
    let number = |class: usize| splat(simd, T::from_pattern(class as u64)).to_bits();
    let in_vector = Lanes::<T, S>::from_fn(simd, |lane| T::from_pattern(lane as u64)).to_bits();
    let mut classes = in_vector + number(row.len());
    let mut firsts = [classes; 2];
    let mut parts = constant::<S, T>(simd, 0.0);
    let mut take = std::convert::identity(
        #[inline(always)]
        |logits: Lanes<T, S>, classes| {
            for (first, value) in firsts.iter_mut().zip([best, second]) {
                let own = Lanes::<T, S>::from_bits(classes);
                *first =
                    logits.simd_eq(value).select(own, Lanes::<T, S>::from_bits(*first)).to_bits();
            }
            parts += share::<S, T>(simd, logits - second, halvings);
        },
    );
    for (place, logits) in whole.rchunks_exact(lanes).enumerate() {
        fetch(place * lanes);
        classes -= number(lanes);
        take(Lanes::<T, S>::from_slice(simd, logits), classes);
    }
    fetch(whole.len());
    take(head, in_vector);

    let label = least_class::<S, T>(simd, firsts[0]);
    let mut runner_up = least_class::<S, T>(simd, firsts[1]);
    if best == second {
        let mut later = label.pattern() as usize + 1..row.len();
        let tied = later.find(|&class| row[class] == best).expect("two logits are the greatest");
        runner_up = T::from_pattern(tied as u64);
    }
    let total = add_up(std::array::from_fn::<T, MAX_LANES, _>(|lane| parts[lane % lanes]), lanes);
    [label, runner_up, total - T::of(1.0)]
}

#[inline(always)]
fn least_class<S: Simd, T: Real>(simd: S, classes: Bits<T, S>) -> T {
    Lanes::<T, S>::from_bits(Bits::<T, S>::splat(simd, classes.reduce_min()))[0]
}

/// The two greatest logits, if all are finite.
#[inline(always)]
fn two_greatest<S: Simd, T: Real>(simd: S, row: &[T]) -> Option<[T; 2]> {
    let (mut best, whole) = split(simd, row);
    let first = Lanes::<T, S>::from_slice(simd, &row[..Lanes::<T, S>::LEN]);
    let mut second = constant::<S, T>(simd, f64::NEG_INFINITY);
    // Zero times a value that is not finite is NaN.
    let mut zero = first * T::default();
    for logits in whole.chunks_exact(Lanes::<T, S>::LEN) {
        let logits = Lanes::<T, S>::from_slice(simd, logits);
        zero = Lanes::<T, S>::from_bits(zero.to_bits() | (logits * T::default()).to_bits());
        second = second.max(best.min(logits));
        best = best.max(logits);
    }
    let greatest = best.reduce_max();
    let is_greatest = best.simd_eq(greatest);
    let is_tied = is_greatest.to_bitmask().count_ones() > 1;
    let next = if is_tied { greatest } else { is_greatest.select(second, best).reduce_max() };
    zero.simd_eq(T::default()).all_true().then_some([greatest, next])
}
