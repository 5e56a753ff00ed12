//! A loss, a score or a probability for every class.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::decoded::Decoded;
use super::outputs::{Outputs, Table};
use crate::decoders::top_two::is_class;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, splat};
use crate::simd::math::decay;
use crate::simd::tile::{store, tiles_of};

/// Writes a strip's rows of the table, which ranks by loss even where costs choose another label.
#[simd]
pub(super) fn write_table<S: Simd, T: Real>(
    simd: S,
    decoded: &Decoded<'_, S, T>,
    halvings: T,
    scratch: &mut [Lanes<T, S>],
    outputs: &mut Outputs<'_, T>,
    rows: [usize; 2],
) {
    let entries = &mut scratch[..decoded.classes];
    for ((losses, top), [first, count]) in decoded.tiles().zip(tiles_of(rows, Lanes::<T, S>::LEN)) {
        let output = &mut outputs.table[first * decoded.classes..];
        match outputs.table_kind {
            Table::Losses => {
                store(simd, losses, count, output);
                continue;
            }
            Table::Probabilities if !decoded.are_probabilities => {
                write_softmax::<S, T>(simd, losses, top.loss, halvings, entries);
            }
            Table::Scores | Table::Probabilities => negate::<S, T>(losses, entries),
        }
        make_argmax::<S, T>(simd, entries, top.label);
        store(simd, entries, count, output);
    }
}

/// A class's probability halves `halvings` times with each unit of its loss.
#[inline(always)]
pub(super) fn write_softmax<S: Simd, T: Real>(
    simd: S,
    losses: &[Lanes<T, S>],
    least_loss: Lanes<T, S>,
    halvings: T,
    probabilities: &mut [Lanes<T, S>],
) {
    let mut total = constant::<S, T>(simd, 0.0);
    for (ratio, &loss) in probabilities.iter_mut().zip(losses) {
        *ratio = decay::<S, T>(simd, (least_loss - loss) * halvings);
        total += *ratio;
    }
    let share = total.recip();
    probabilities.iter_mut().for_each(|probability| *probability *= share);
}

#[inline(always)]
pub(super) fn negate<S: Simd, T: Real>(values: &[Lanes<T, S>], negated: &mut [Lanes<T, S>]) {
    for (negated, &value) in negated.iter_mut().zip(values) {
        *negated = -value;
    }
}

/// Makes the first greatest entry the winner's, moving it by a rounding error if it must.
#[inline(always)]
fn make_argmax<S: Simd, T: Real>(simd: S, table: &mut [Lanes<T, S>], winner: Lanes<T, S>) {
    let mut top = table[0];
    let mut first = constant::<S, T>(simd, 0.0);
    for (class, &entry) in table.iter().enumerate() {
        first = entry.simd_gt(top).select(splat(simd, T::from_pattern(class as u64)), first);
        top = top.max(entry);
    }
    let overtaken = first.to_bits().simd_ne(winner.to_bits());
    if overtaken.any_true() {
        let ahead = top + (top.abs() * T::of(T::EPSILON)).max(T::from_pattern(1));
        for (class, entry) in table.iter_mut().enumerate() {
            *entry = (overtaken & is_class::<S, T>(simd, winner, class)).select(ahead, *entry);
        }
    }
}
