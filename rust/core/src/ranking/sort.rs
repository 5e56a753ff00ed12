//! Sorting one run of rows, which fit the cache and span a narrow range of scores.
//!
//! The plain algorithm is a comparison sort of the rows by score. This takes a quarter of its time.
//!
//! - Less the least, the scores' bit patterns are small numbers whose leading bits are spread about
//!   evenly. A radix sort on that prefix alone leaves nearly every row in its place.
//! - It takes two counting passes. Together their digits have about five bits more than the number
//!   of rows, so few rows share a prefix, and the counts are still small enough for the cache.
//! - A last scan looks for a score above the next, and sorts the rows with that prefix again. So
//!   crowded scores cost time, but are still sorted.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::rows::RowsMut;
use crate::real::Real;

/// Up to here an insertion sort beats counting.
const FEW: usize = 20;
const MAX_DIGIT_BITS: u32 = 11;
const MAX_DIGITS: usize = 1 << MAX_DIGIT_BITS;

/// The leading bits of a score's place between the least and the greatest.
#[derive(Clone, Copy)]
struct Prefix<T> {
    /// Added to every magnitude. Around 0, nearly all bit patterns are of values too small to occur.
    floor: T,
    least: i64,
    shift: u32,
    digit_bits: u32,
}

impl<T: Real> Prefix<T> {
    #[inline(always)]
    fn new([low, high]: [T; 2], rows: usize) -> Self {
        let zero = T::default();
        let spans_zero = low < zero && high > zero;
        let floor =
            if spans_zero { high * T::of(1.0 / 32.0) - low * T::of(1.0 / 32.0) } else { zero };
        let mut prefix = Self { floor, least: 0, shift: 0, digit_bits: 0 };
        prefix.least = prefix.ordinal(low);
        let range_bits = u64::BITS - prefix.ordinal(high).abs_diff(prefix.least).leading_zeros();
        prefix.digit_bits = (rows.ilog2() / 2 + 3).min(MAX_DIGIT_BITS).min(range_bits.div_ceil(2));
        prefix.shift = range_bits.saturating_sub(2 * prefix.digit_bits);
        prefix
    }

    #[inline(always)]
    fn ordinal(&self, score: T) -> i64 {
        let is_negative = score < T::default();
        let magnitude = if is_negative { -score } else { score };
        let steps = ((magnitude + self.floor).pattern() - self.floor.pattern()) as i64;
        if is_negative { -steps } else { steps }
    }

    #[inline(always)]
    fn of(&self, score: T) -> u32 {
        (self.ordinal(score).wrapping_sub(self.least) as u64 >> self.shift) as u32
    }
}

/// Working memory, which serves one run after another.
pub(super) struct Sorter<T> {
    radix: Radix<T>,
    /// For each row, twice its place before the sort, plus one on the positive side.
    tags: Vec<u32>,
    masses: Vec<u64>,
}

impl<T: Real> Sorter<T> {
    pub fn new() -> Self {
        let radix = Radix {
            scores: Vec::new(),
            tags: Vec::new(),
            prefixes: Vec::new(),
            order: Vec::new(),
            counts: [[0; MAX_DIGITS]; 2],
        };
        Self { radix, tags: Vec::new(), masses: Vec::new() }
    }

    /// The scores must be finite, and not -0.0.
    #[simd]
    pub fn sort<S: Simd>(&mut self, simd: S, rows: RowsMut<'_, T>) {
        self.tags.resize(rows.positive.len(), 0);
        for (place, (tag, &positive)) in self.tags.iter_mut().zip(&*rows.positive).enumerate() {
            *tag = 2 * place as u32 + u32::from(positive);
        }
        self.radix.sort(simd, rows.scores, &mut self.tags);
        for (positive, tag) in rows.positive.iter_mut().zip(&self.tags) {
            *positive = tag % 2 == 1;
        }
        rows.masses.clone_into(&mut self.masses);
        for (mass, &tag) in rows.masses.iter_mut().zip(&self.tags) {
            *mass = self.masses[tag as usize / 2];
        }
    }
}

struct Radix<T> {
    scores: Vec<T>,
    tags: Vec<u32>,
    prefixes: Vec<u32>,
    order: Vec<u32>,
    counts: [[u32; MAX_DIGITS]; 2],
}

impl<T: Real> Radix<T> {
    /// Sorts `scores`, and moves their `tags` with them.
    #[inline(always)]
    fn sort<S: Simd>(&mut self, simd: S, scores: &mut [T], tags: &mut [u32]) {
        if scores.len() > FEW {
            return self.sort_many(simd, scores, tags);
        }
        for end in 1..scores.len() {
            for place in (0..end).rev() {
                if scores[place] <= scores[place + 1] {
                    break;
                }
                scores.swap(place, place + 1);
                tags.swap(place, place + 1);
            }
        }
    }

    #[simd]
    fn sort_many<S: Simd>(&mut self, simd: S, scores: &mut [T], tags: &mut [u32]) {
        let mut low = scores[0].key();
        let mut high = low;
        for score in scores.iter() {
            low = low.min(score.key());
            high = high.max(score.key());
        }
        if low == high {
            return;
        }
        let prefix = Prefix::new([low, high].map(T::from_key), scores.len());
        self.sort_by_prefix(prefix, scores, tags);

        let mut end = 0;
        while let Some(descent) = first_descent(&scores[end..]) {
            let (before, after) = scores.split_at(end + descent);
            let shared = prefix.of(after[0]);
            let collides = |score: &&T| prefix.of(**score) == shared;
            let start = before.len() - before.iter().rev().take_while(collides).count();
            end = before.len() + after.iter().take_while(collides).count();
            self.sort(simd, &mut scores[start..end], &mut tags[start..end]);
        }
    }

    #[inline(always)]
    fn sort_by_prefix(&mut self, prefix: Prefix<T>, scores: &mut [T], tags: &mut [u32]) {
        let len = scores.len();
        scores.clone_into(&mut self.scores);
        tags.clone_into(&mut self.tags);
        if self.order.len() < len {
            self.order.resize(len, 0);
            self.prefixes.resize(len, 0);
        }
        // Slices of one length share their bounds checks.
        let tags = &mut tags[..len];
        let old_scores = &self.scores[..len];
        let old_tags = &self.tags[..len];
        let prefixes = &mut self.prefixes[..len];
        let order = &mut self.order[..len];
        for (own, &score) in prefixes.iter_mut().zip(old_scores) {
            *own = prefix.of(score);
        }

        let digits = 1 << prefix.digit_bits;
        let minor = |own: u32| own as usize & (digits - 1) & (MAX_DIGITS - 1);
        let major = |own: u32| (own >> prefix.digit_bits) as usize % MAX_DIGITS;
        let [minors, majors] = &mut self.counts;
        minors[..digits].fill(0);
        majors[..digits].fill(0);
        for &own in prefixes.iter() {
            minors[minor(own)] += 1;
            majors[major(own)] += 1;
        }
        let mut starts = [0; 2];
        for (minor, major) in minors[..digits].iter_mut().zip(&mut majors[..digits]) {
            starts[0] += std::mem::replace(minor, starts[0]);
            starts[1] += std::mem::replace(major, starts[1]);
        }

        for (index, &own) in (0..).zip(prefixes.iter()) {
            order[next_place(&mut minors[minor(own)])] = index;
        }
        for &index in order.iter() {
            let index = index as usize;
            let place = next_place(&mut majors[major(prefixes[index])]);
            scores[place] = old_scores[index];
            tags[place] = old_tags[index];
        }
    }
}

#[inline(always)]
fn next_place(next: &mut u32) -> usize {
    std::mem::replace(next, *next + 1) as usize
}

/// The first score that is above the next.
#[inline(always)]
fn first_descent<T: Real>(scores: &[T]) -> Option<usize> {
    const STEP: usize = 16;
    let mut start = 0;
    while let Some(part) = scores.get(start..=start + STEP) {
        let descents = (0..STEP)
            .fold(0u32, |bits, place| bits | u32::from(part[place] > part[place + 1]) << place);
        if descents != 0 {
            return Some(start + descents.trailing_zeros() as usize);
        }
        start += STEP;
    }
    scores[start..].windows(2).position(|pair| pair[0] > pair[1]).map(|place| start + place)
}
