//! Groups of rows in the order of their score, and the cuts between them.
//!
//! Cut `c` lies below group `c`. A band is a lower and an upper cut: groups below the lower say -1,
//! groups from the upper on say +1, and those between abstain.

use super::sample::Mass;
use crate::decoders::Band;
use crate::real::Real;

/// The band of a column that has rows on one side only.
pub(super) const EMPTY_AT_ZERO: Band = [0f64.next_up(), 0.0];

/// Groups by rising score. A group is a whole bucket, or rows that are tied.
pub(super) struct Cuts<T> {
    /// The mass below each cut: before the first group, between groups and after the last.
    pub below: Vec<Mass>,
    /// Each group's score, or NaN for a bucket whose scores are not known.
    pub scores: Vec<T>,
}

impl<T: Real> Cuts<T> {
    pub fn with_room(groups: usize) -> Self {
        Self { below: vec![[0; 2]; groups + 1], scores: vec![T::default(); groups] }
    }

    pub fn make_room(&mut self, groups: usize) {
        self.below.resize(groups + 1, [0; 2]);
        self.scores.resize(groups, T::default());
    }

    pub fn truncate(&mut self, groups: usize) {
        self.below.truncate(groups + 1);
        self.scores.truncate(groups);
    }

    pub fn groups(&self) -> usize {
        self.scores.len()
    }

    pub fn total(&self) -> Mass {
        self.below[self.groups()]
    }

    /// The scores just under and just over a cut.
    fn neighbours(&self, cut: usize) -> [f64; 2] {
        let under = cut.checked_sub(1).map_or(f64::NEG_INFINITY, |group| self.scores[group].wide());
        let over = self.scores.get(cut).map_or(f64::INFINITY, |score| score.wide());
        [under, over]
    }

    /// The band between two cuts, with ends midway between the scores on either side of each.
    ///
    /// Between adjacent floats the midpoint rounds onto a score, and may have to move off it.
    pub fn band_between(&self, lower: usize, upper: usize) -> Band {
        let [under, over] = self.neighbours(upper);
        let middle = under.midpoint(over);
        let open_above = over == f64::INFINITY && lower < upper;
        let high = if middle < over || open_above { middle } else { over.next_down().max(under) };
        if lower == upper {
            return [high.next_up(), high];
        }
        let [under, over] = self.neighbours(lower);
        let middle = under.midpoint(over);
        let open_below = under == f64::NEG_INFINITY;
        let low = if middle > under || open_below { middle } else { over };
        [low, high]
    }
}
