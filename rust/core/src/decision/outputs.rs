//! Where the results of a call go.

use fearless_simd::prelude::*;

use crate::compute::take_front;
use crate::error::{Result, expect_at_most, expect_size};
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::tile::MAX_LANES;

/// What to report for every class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Table {
    /// Its loss.
    #[default]
    Losses,
    /// Minus its loss. Where rounding ties the winner with another class, the winner stays ahead.
    Scores,
    /// Its probability, with the winner kept ahead likewise.
    Probabilities,
}

/// Where results go, one entry a row. Leave a slice empty to skip what it would hold.
#[derive(Debug, Default)]
pub struct Outputs<'a, T> {
    /// The winning class.
    pub label: &'a mut [i64],
    /// The second class.
    pub runner_up: &'a mut [i64],
    /// The least loss.
    pub loss: &'a mut [T],
    /// The runner-up's loss minus the least.
    pub margin: &'a mut [T],
    /// The rejector's confidence.
    pub confidence: &'a mut [f64],
    /// Whether the confidence is below the rejector's threshold.
    pub rejected: &'a mut [bool],
    /// Whether the row is rejected for being unlike anything that the model knows.
    pub unfamiliar: &'a mut [bool],
    /// The best `shortlist_length` classes, row by row.
    pub shortlists: &'a mut [i64],
    /// The length of each shortlist, at most the number of classes.
    pub shortlist_length: usize,
    /// Whether a row with a value that the model cannot take is rejected, or fails the call.
    pub rejects_invalid: bool,
    /// An entry for each class, row by row.
    pub table: &'a mut [T],
    /// What the table holds.
    pub table_kind: Table,
}

impl<'a, T> Outputs<'a, T> {
    /// Cuts off the places of the first `rows` rows; the table has `width` entries a row.
    pub(crate) fn take_rows(&mut self, rows: usize, width: usize) -> Self {
        Self {
            label: take_front(&mut self.label, rows),
            runner_up: take_front(&mut self.runner_up, rows),
            loss: take_front(&mut self.loss, rows),
            margin: take_front(&mut self.margin, rows),
            confidence: take_front(&mut self.confidence, rows),
            rejected: take_front(&mut self.rejected, rows),
            unfamiliar: take_front(&mut self.unfamiliar, rows),
            shortlists: take_front(&mut self.shortlists, rows * self.shortlist_length),
            shortlist_length: self.shortlist_length,
            rejects_invalid: self.rejects_invalid,
            table: take_front(&mut self.table, rows * width),
            table_kind: self.table_kind,
        }
    }

    pub(crate) fn check(&self, rows: usize, width: usize) -> Result<()> {
        let per_row = [
            self.label.len(),
            self.runner_up.len(),
            self.loss.len(),
            self.margin.len(),
            self.confidence.len(),
            self.rejected.len(),
            self.unfamiliar.len(),
        ];
        let check = |found: usize, expected: usize| match found {
            0 => Ok(()),
            _ => expect_size("an output", "entries", found, expected),
        };
        per_row.into_iter().try_for_each(|found| check(found, rows))?;
        expect_at_most("top", "classes", self.shortlist_length, width)?;
        let listed = rows * self.shortlist_length;
        expect_size("shortlists", "entries", self.shortlists.len(), listed)?;
        check(self.table.len(), rows * width)
    }

    /// Overwrites the decision of a row that has no answer.
    #[cold]
    pub(super) fn refuse(&mut self, row: usize, classes: usize, least_confidence: f64) {
        fn set<U>(output: &mut [U], row: usize, value: U) {
            if let Some(place) = output.get_mut(row) {
                *place = value;
            }
        }
        set(self.label, row, 0);
        set(self.runner_up, row, i64::from(classes > 1));
        set(self.confidence, row, least_confidence);
        set(self.rejected, row, true);
        set(self.unfamiliar, row, true);
        let shortlist =
            &mut self.shortlists[row * self.shortlist_length..][..self.shortlist_length];
        shortlist.iter_mut().zip(0..).for_each(|(entry, class)| *entry = class);
    }
}

/// Writes `count` rows of a strip from place `first` on, unless `output` is empty.
#[inline(always)]
pub(super) fn write_lanes<S: Simd, T: Real, U: Copy>(
    output: &mut [U],
    [first, count]: [usize; 2],
    mut tiles: impl Iterator<Item = Lanes<T, S>>,
    convert: impl Fn(T) -> U + Copy,
) {
    let lanes = Lanes::<T, S>::LEN;
    let Some(places) = output.get_mut(first..first + count) else { return };
    let (whole, rest) = places.split_at_mut(count - count % lanes);
    for places in whole.chunks_exact_mut(lanes) {
        let Some(tile) = tiles.next() else { return };
        // Converted apart from the output and copied at a fixed length, the lanes stay in vectors.
        let values: [U; MAX_LANES] = std::array::from_fn(|lane| convert(tile[lane % lanes]));
        places.copy_from_slice(&values[..lanes]);
    }
    if let Some(tile) = tiles.next() {
        rest.iter_mut().zip(tile.as_slice()).for_each(|(place, &lane)| *place = convert(lane));
    }
}
