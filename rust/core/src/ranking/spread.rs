//! A monotone map from scores to buckets of about equal size.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::real::{Real, power_of_two_below};

/// The most buckets; with more, their counts would leave the second-level cache.
pub(super) const MAX_BUCKETS: usize = u16::MAX as usize;
/// Rows placed at a time.
pub(super) const STEP: usize = 256;
const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;

pub(super) struct Spread<T> {
    /// The least, middle and greatest of some probed scores.
    anchors: [T; 3],
    /// Brings differences of scores into the range of `f32`.
    scale: T,
    /// For each cell of positions, its first bucket (high half) and its number of buckets.
    cells: Box<[u32; CELLS]>,
}

impl<T: Real> Spread<T> {
    /// Places `buckets` buckets by some evenly spaced rows. Poor probes cost time, never accuracy.
    pub fn new(scores: &[T], buckets: usize) -> Self {
        // An odd step does not fall in with rows that alternate.
        let step = (scores.len() / (buckets / 4).clamp(256, 8192)) | 1;
        let mut probes: Vec<T> =
            scores.iter().step_by(step).copied().filter(|score| score.finite()).collect();
        probes.push(probes.first().copied().unwrap_or_default());
        let (middle, last) = (probes.len() / 2, probes.len() - 1);
        let anchors = [0, middle, last]
            .map(|rank| *probes.select_nth_unstable_by_key(rank, |probe| probe.key()).1);
        let range =
            (anchors[2].wide() - anchors[0].wide()).clamp(1.0 / T::MAX.wide(), T::MAX.wide());
        let mut spread = Self {
            anchors,
            scale: T::of(0.25 / power_of_two_below(range)),
            cells: Box::new([0; CELLS]),
        };

        for &probe in &probes {
            spread.cells[(spread.position(probe) >> (32 - CELL_BITS)) as usize] += 1;
        }
        let share = (buckets - 1) as f64 / probes.len() as f64;
        let (mut seen, mut first) = (0, 0);
        for cell in spread.cells.iter_mut() {
            seen += *cell;
            let next = (f64::from(seen) * share) as u32;
            *cell = first << 16 | (next - first);
            first = next;
        }
        spread
    }

    /// Rises with the score, and fastest near the anchors.
    ///
    /// A float's bits are roughly its logarithm. Adding those of the distances to both ends and to
    /// the middle pulls apart saturated probabilities as well as the core of a heavy-tailed score.
    #[inline(always)]
    fn position(&self, score: T) -> u32 {
        let [least, middle, greatest] = self.anchors;
        let logarithm = |distance: T| {
            ((distance * self.scale).narrow().to_bits() as i32).clamp(0, (1 << 30) - 1)
        };
        let signed = logarithm(score - least) - logarithm(greatest - score)
            + logarithm(score - middle)
            - logarithm(middle - score);
        signed as u32 ^ 1 << 31
    }
}

/// Writes the key and the bucket of up to `STEP` scores, and tells whether all are finite.
#[simd]
pub(super) fn assign<S: Simd, T: Real>(
    _: S,
    spread: Option<&Spread<T>>,
    scores: &[T],
    buckets: &mut [u16],
    keys: &mut [T::Key; STEP],
) -> bool {
    let mut finite = true;
    for (key, &score) in keys.iter_mut().zip(scores) {
        finite &= score.finite();
        *key = score.key();
    }
    let Some(spread) = spread else { return finite };
    let mut positions = [0u32; STEP];
    positions
        .iter_mut()
        .zip(scores)
        .for_each(|(position, &score)| *position = spread.position(score));
    for (bucket, &position) in buckets.iter_mut().zip(&positions) {
        let cell = spread.cells[(position >> (32 - CELL_BITS)) as usize];
        let within = (position << CELL_BITS) >> 16;
        *bucket = ((cell >> 16) + ((within * (cell & 0xffff)) >> 16)) as u16;
    }
    finite
}
