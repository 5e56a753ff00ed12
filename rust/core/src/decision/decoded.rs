//! What a decoder hands to the rejector.

use fearless_simd::Simd;

use crate::decoders::top_two::TopTwo;
use crate::real::Real;
use crate::simd::lanes::Lanes;

/// A strip as a decoder leaves it.
pub(crate) struct Decoded<'a, S: Simd, T: Real> {
    pub classes: usize,
    /// Empty if the rows were decoded one by one, which leaves only their `tops`.
    pub losses: &'a mut [Lanes<T, S>],
    pub tops: &'a mut [TopTwo<S, T>],
    /// Whether the losses are already minus the probabilities.
    pub are_probabilities: bool,
    /// A bit for each row that has no answer, and is rejected whatever the threshold.
    pub refused: u128,
}

impl<S: Simd, T: Real> Decoded<'_, S, T> {
    #[inline(always)]
    pub fn tiles(&self) -> impl Iterator<Item = (&[Lanes<T, S>], &TopTwo<S, T>)> {
        self.losses.chunks(self.classes).zip(&*self.tops)
    }

    #[inline(always)]
    pub fn tiles_mut(&mut self) -> impl Iterator<Item = (&mut [Lanes<T, S>], &mut TopTwo<S, T>)> {
        self.losses.chunks_mut(self.classes).zip(&mut *self.tops)
    }
}
