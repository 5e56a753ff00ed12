//! A monotone map from scores to buckets of similar size.
//!
//! The plain algorithm takes quantiles of a sample of the scores, and finds each score's bucket by
//! binary search among them. That is a dozen dependent loads for each row; this takes none.
//!
//! - A score's position adds up the logarithms of its distances to the sample's least, middle and
//!   greatest score. That pulls apart probabilities that crowd at 0 and 1, as well as the core of a
//!   heavy-tailed score. The position's leading bits are the bucket.
//! - Each distance starts from a floor: how far it takes to pass some of the sampled scores. So a
//!   logarithm spends buckets near its anchor only if scores do crowd there.
//! - A float's bits serve as its logarithm, since the map need only rise, not be accurate.
//!
//! Any rising map gives exact results, so a poor sample costs time but never accuracy.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::real::{Real, power_of_two_below};
use crate::simd::list::BLOCK;

/// The most scores that are sampled to place the buckets.
const MAX_PROBES: usize = 2048;

#[derive(Clone, Copy, Default)]
pub(super) struct BucketMap<T> {
    /// The number of buckets.
    pub len: usize,
    /// Whether many of the sampled scores are equal.
    pub has_ties: bool,
    /// The least, middle and greatest of the sampled scores, times `scale`.
    anchors: [T; 3],
    /// What is added to the distance from each anchor.
    floors: [f32; 3],
    /// Brings differences of scores into the range of `f32`.
    scale: T,
    /// The position of the least anchor.
    origin: u32,
    /// The trailing bits of a position that do not count.
    shift: u32,
}

impl<T: Real> BucketMap<T> {
    /// Places at most `buckets` buckets, and if it can at least half as many.
    pub fn new(scores: &[T], buckets: usize) -> Self {
        let single = Self { len: 1, ..Self::default() };
        if buckets < 2 {
            return single;
        }
        // An odd step does not fall in with rows that alternate.
        let step = (scores.len() / scores.len().isqrt().clamp(1, MAX_PROBES)) | 1;
        let spaced = scores.iter().step_by(step).filter(|score| score.finite());
        let mut keys: Vec<T::Key> = spaced.map(|score| score.key()).collect();
        let probes = keys.len();
        keys.sort_unstable();
        keys.dedup();
        let Some(last) = keys.len().checked_sub(1) else { return single };

        let wide = |rank: usize| T::from_key(keys[rank]).wide();
        let range = (wide(last) - wide(0)).max(wide(0).abs() * T::EPSILON);
        let range = range.clamp(T::MIN_POSITIVE.wide(), T::MAX.wide());
        let scale = T::of(0.25 / power_of_two_below(range));
        let scaled = |rank: usize| T::from_key(keys[rank]) * scale;
        let distance = |from: usize, to: usize| (scaled(to) - scaled(from)).narrow();
        let middle = last / 2;
        let to_end = last.div_ceil(16);
        let to_middle = last.div_ceil(8);
        let below_middle = distance(middle.saturating_sub(to_middle), middle);
        let floors = [
            distance(0, to_end),
            distance(middle, middle + to_middle).min(below_middle),
            distance(last - to_end, last),
        ];
        let mut map = Self {
            has_ties: keys.len() + probes / 32 < probes,
            anchors: [0, middle, last].map(scaled),
            floors: floors.map(|floor| floor.max(f32::MIN_POSITIVE)),
            scale,
            ..single
        };
        map.origin = map.position(-T::MAX);
        let span = map.position(T::MAX);
        map.shift = (span / buckets as u32).checked_ilog2().map_or(0, |bits| bits + 1);
        map.len = (span >> map.shift) as usize + 1;
        map
    }

    /// Rises with the score, and fastest near the anchors. Beyond them, and for NaN, it is flat.
    #[inline(always)]
    fn position(&self, score: T) -> u32 {
        let [least, middle, greatest] = self.anchors;
        let scaled = score * self.scale;
        let raised = if scaled > least { scaled } else { least };
        let inside = if raised < greatest { raised } else { greatest };
        let [low_floor, middle_floor, high_floor] = self.floors;
        let from_least = ((inside - least).narrow() + low_floor).to_bits();
        let from_greatest = ((greatest - inside).narrow() + high_floor).to_bits();
        let offset = (inside - middle).narrow();
        let outwards = (offset.abs() + middle_floor).to_bits().wrapping_sub(middle_floor.to_bits());
        let from_middle = if offset < 0.0 { outwards.wrapping_neg() } else { outwards };
        from_least.wrapping_sub(from_greatest).wrapping_add(from_middle).wrapping_sub(self.origin)
    }

    /// Writes each row's slot: twice its bucket, plus one on the positive side. The result tells
    /// whether all scores are finite.
    #[simd]
    pub fn assign<S: Simd>(
        &self,
        _: S,
        scores: &[T],
        positive: &[bool],
        slots: &mut [u32; BLOCK],
    ) -> bool {
        let map = *self;
        let mut finite = true;
        for (slot, (&score, &positive)) in slots.iter_mut().zip(scores.iter().zip(positive)) {
            finite &= score.finite();
            *slot = 2 * (map.position(score) >> map.shift) + u32::from(positive);
        }
        finite
    }
}
