//! Groups of rows in the order of their score, and the cuts between them.
//!
//! Cut `c` lies below group `c`. A band is a lower and an upper cut: groups below the lower say -1,
//! groups from the upper on say +1, and those between abstain.

use super::sample::{Mass, add};
use crate::decoders::Band;
use crate::real::Real;

/// The band of a column that has rows on one side only.
pub(super) const EMPTY_AT_ZERO: Band = [0f64.next_up(), 0.0];

/// Rows that are neighbours in the order of the score: a whole bucket, or rows that are tied.
#[derive(Debug, Clone, Copy)]
pub(super) struct Group<T> {
    pub low: T,
    pub high: T,
    pub mass: Mass,
}

/// The mass below each cut: before the first group, between groups and after the last.
pub(super) fn cumulate<T>(groups: &[Group<T>]) -> Vec<Mass> {
    let mut below = vec![[0; 2]; groups.len() + 1];
    let mut total = [0; 2];
    for (after, group) in below[1..].iter_mut().zip(groups) {
        total = add(total, group.mass);
        *after = total;
    }
    below
}

/// The scores just under and just over a cut.
fn neighbours<T: Real>(groups: &[Group<T>], cut: usize) -> [f64; 2] {
    let under = cut.checked_sub(1).map_or(f64::NEG_INFINITY, |group| groups[group].high.wide());
    let over = groups.get(cut).map_or(f64::INFINITY, |group| group.low.wide());
    [under, over]
}

/// The band between two cuts, with ends midway between the scores on either side of each.
///
/// Between adjacent floats the midpoint rounds onto a score, and may have to move off it.
pub(super) fn band_between<T: Real>(groups: &[Group<T>], lower: usize, upper: usize) -> Band {
    let [under, over] = neighbours(groups, upper);
    let middle = under.midpoint(over);
    let open_above = over == f64::INFINITY && lower < upper;
    let high = if middle < over || open_above { middle } else { over.next_down().max(under) };
    if lower == upper {
        return [high.next_up(), high];
    }
    let [under, over] = neighbours(groups, lower);
    let middle = under.midpoint(over);
    let open_below = under == f64::NEG_INFINITY;
    let low = if middle > under || open_below { middle } else { over };
    [low, high]
}
