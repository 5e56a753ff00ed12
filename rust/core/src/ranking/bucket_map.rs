//! A monotone map from scores to buckets of about equal size.
//!
//! The plain algorithm takes quantiles of a sample of the scores, and finds each score's bucket by
//! binary search among them. That is a dozen dependent loads for each row; this takes one.
//!
//! - A score first becomes a 32-bit position, by arithmetic that vectorizes. The position adds up
//!   the logarithms of the distances to the sample's least, middle and greatest score. That pulls
//!   apart probabilities that crowd at 0 and 1, as well as the core of a heavy-tailed score.
//! - A float's bits serve as its logarithm, since the map need only rise, not be accurate.
//! - The position's leading bits pick a cell of a table. Each cell has buckets in proportion to the
//!   sampled scores in it, and the next bits pick among those.
//!
//! Any rising map gives exact results, so a poor sample costs time but never accuracy.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::real::{Real, power_of_two_below};

/// The most buckets; with more, their counts would leave the second-level cache.
pub(super) const MAX_BUCKETS: usize = u16::MAX as usize;
/// Rows placed at a time.
pub(super) const STEP: usize = 256;
const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;

pub(super) struct BucketMap<T> {
    /// The least, middle and greatest of some probed scores.
    anchors: [T; 3],
    /// Brings differences of scores into the range of `f32`.
    scale: T,
    /// For each cell of positions, its first bucket (high half) and its number of buckets.
    cells: Box<[u32; CELLS]>,
}

impl<T: Real> BucketMap<T> {
    /// Places `buckets` buckets by some evenly spaced rows.
    pub fn new(scores: &[T], buckets: usize) -> Self {
        // An odd step does not fall in with rows that alternate.
        let step = (scores.len() / (buckets / 4).clamp(256, 8192)) | 1;
        let spaced = scores.iter().step_by(step).copied();
        let mut probes: Vec<T> = spaced.filter(|score| score.finite()).collect();
        // There must be a probe even if no score is finite.
        probes.push(probes.first().copied().unwrap_or_default());
        let ranks = [0, probes.len() / 2, probes.len() - 1];
        let anchors =
            ranks.map(|rank| *probes.select_nth_unstable_by_key(rank, |probe| probe.key()).1);
        let range = anchors[2].wide() - anchors[0].wide();
        let range = range.clamp(1.0 / T::MAX.wide(), T::MAX.wide());
        let mut map = Self {
            anchors,
            scale: T::of(0.25 / power_of_two_below(range)),
            cells: Box::new([0; CELLS]),
        };

        for &probe in &probes {
            map.cells[(map.position(probe) >> (32 - CELL_BITS)) as usize] += 1;
        }
        let share = (buckets - 1) as f64 / probes.len() as f64;
        let mut seen = 0;
        let mut first = 0;
        for cell in map.cells.iter_mut() {
            seen += *cell;
            let next = (f64::from(seen) * share) as u32;
            *cell = first << 16 | (next - first);
            first = next;
        }
        map
    }

    /// Rises with the score, and fastest near the anchors.
    #[inline(always)]
    fn position(&self, score: T) -> u32 {
        let [least, middle, greatest] = self.anchors;
        let logarithm = |distance: T| {
            ((distance * self.scale).narrow().to_bits() as i32).clamp(0, (1 << 30) - 1)
        };
        let from_ends = logarithm(score - least) - logarithm(greatest - score);
        let from_middle = logarithm(score - middle) - logarithm(middle - score);
        let signed = from_ends + from_middle;
        signed as u32 ^ 1 << 31
    }
}

/// Writes the key and the bucket of up to `STEP` scores, and tells whether all are finite.
#[simd]
pub(super) fn assign<S: Simd, T: Real>(
    _: S,
    map: Option<&BucketMap<T>>,
    scores: &[T],
    buckets: &mut [u16],
    keys: &mut [T::Key; STEP],
) -> bool {
    let mut finite = true;
    for (key, &score) in keys.iter_mut().zip(scores) {
        finite &= score.finite();
        *key = score.key();
    }
    let Some(map) = map else { return finite };
    let mut positions = [0u32; STEP];
    for (position, &score) in positions.iter_mut().zip(scores) {
        *position = map.position(score);
    }
    for (bucket, &position) in buckets.iter_mut().zip(&positions) {
        let cell = map.cells[(position >> (32 - CELL_BITS)) as usize];
        let first = cell >> 16;
        let count = cell & 0xffff;
        let fraction = (position << CELL_BITS) >> 16;
        *bucket = (first + ((fraction * count) >> 16)) as u16;
    }
    finite
}
