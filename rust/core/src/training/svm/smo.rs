//! The dual problem of a support vector machine, on kernel lines that its folds share.
//!
//! The plain algorithm is libsvm's: sequential minimal optimisation with second-order selection
//! (Fan, Chen and Lin, 2005). A dual carries the sign of its row's side, and a row's residual is
//! its side less its score without the intercept.
//!
//! ```text
//! repeat:
//!     i = the row of greatest residual whose dual can rise
//!     stop if no row whose dual can fall has a residual lower by the tolerance
//!     j = of those rows, the one whose step with i gains most
//!     raise dual i and lower dual j by the best step within their bounds
//!     update every residual from the kernel lines of i and j
//! ```
//!
//! - Whether a dual can move is stored as a barrier, 0 or infinity, that is added to its residual.
//!   Both searches are then branchless vector maxima, and rows that are held out or only pad the
//!   last vector need no code of their own.
//! - The kernel has ones on its diagonal, so the curvature of a pair is `2 (1 - kernel[i][j])`.
//! - Residuals are `f32`, which doubles the lanes and is precise enough for a tolerance of 1e-4.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::kernel::KernelLines;
use crate::compute::Compute;
use crate::error::Result;

/// Two equal rows have no curvature between them; this keeps their step finite.
const MIN_CURVATURE: f32 = 1e-7;

/// Steps between chances to be interrupted.
const STEPS_PER_POLL: usize = 256;

/// Some rows of one column.
pub(super) struct Problem {
    pub kernel: KernelLines,
    pub sides: Vec<f32>,
}

pub(super) struct Solution {
    /// Each member's dual, with the sign of its side.
    pub duals: Vec<f64>,
    pub intercept: f64,
    /// Each member's side less its score without the intercept.
    pub residuals: Vec<f32>,
    pub steps: usize,
}

/// The solver's progress. The `f32` arrays are padded to whole vectors.
struct State {
    duals: Vec<f64>,
    /// The least and the greatest value of each dual.
    limits: Vec<[f64; 2]>,
    residuals: Vec<f32>,
    /// Infinite where a dual cannot rise, and else 0.
    no_rise: Vec<f32>,
    /// Infinite where a dual cannot fall, and else 0.
    no_fall: Vec<f32>,
}

impl Problem {
    #[inline(always)]
    fn initial_state<S: Simd>(&mut self, simd: S, costs: &[f64], duals: Vec<f64>) -> State {
        let padded_len = self.kernel.padded_len();
        let mut state = State {
            duals,
            limits: costs.iter().map(|cost| [cost.min(0.0), cost.max(0.0)]).collect(),
            residuals: self.sides.clone(),
            no_rise: vec![f32::INFINITY; padded_len],
            no_fall: vec![f32::INFINITY; padded_len],
        };
        state.residuals.resize(padded_len, 0.0);
        for member in 0..costs.len() {
            state.set_barriers(member);
            let dual = state.duals[member] as f32;
            if dual != 0.0 {
                self.kernel.load(simd, member, member);
                for (residual, value) in state.residuals.iter_mut().zip(self.kernel.line(member)) {
                    *residual -= dual * value;
                }
            }
        }
        state
    }

    /// Each dual lies between 0 and its member's cost. They start as `duals`, which sum to 0.
    #[simd]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        costs: &[f64],
        duals: Vec<f64>,
        tolerance: f32,
        compute: Compute,
    ) -> Result<Solution> {
        let mut state = self.initial_state(simd, costs, duals);
        let mut steps = 0;
        loop {
            let (i, extremes @ [greatest, least]) = state.select_rising(simd);
            // libsvm gives up after as many steps.
            if greatest - least < tolerance || steps == 10_000_000.max(100 * costs.len()) {
                let intercept = state.intercept(extremes);
                let State { duals, residuals, .. } = state;
                return Ok(Solution { duals, intercept, residuals, steps });
            }
            steps += 1;
            if steps.is_multiple_of(STEPS_PER_POLL) {
                compute.poll()?;
            }
            self.kernel.load(simd, i, i);
            let j = state.select_falling(simd, greatest, self.kernel.line(i));
            self.kernel.load(simd, j, i);
            state.step([i, j], greatest, [self.kernel.line(i), self.kernel.line(j)]);
        }
    }
}

impl State {
    #[inline(always)]
    fn set_barriers(&mut self, member: usize) {
        let barrier = |free: bool| if free { 0.0 } else { f32::INFINITY };
        let [low, high] = self.limits[member];
        self.no_rise[member] = barrier(self.duals[member] < high);
        self.no_fall[member] = barrier(self.duals[member] > low);
    }

    /// The member of greatest residual that can rise; that residual, and the least that can fall.
    #[inline(always)]
    fn select_rising<S: Simd>(&self, simd: S) -> (usize, [f32; 2]) {
        let mut rising = ArgMax::new(simd);
        let mut least = S::f32s::splat(simd, f32::INFINITY);
        let barriers = vectors::<S>(&self.no_rise).zip(vectors::<S>(&self.no_fall));
        for (residual, (no_rise, no_fall)) in vectors::<S>(&self.residuals).zip(barriers) {
            let residual = S::f32s::from_slice(simd, residual);
            rising.update(residual - S::f32s::from_slice(simd, no_rise));
            least = least.min(residual + S::f32s::from_slice(simd, no_fall));
        }
        let (member, greatest) = rising.finish();
        (member, [greatest, least.reduce_min()])
    }

    /// The best partner for the member with the residual `greatest` and this kernel `line`.
    #[inline(always)]
    fn select_falling<S: Simd>(&self, simd: S, greatest: f32, line: &[f32]) -> usize {
        let mut falling = ArgMax::new(simd);
        let rows = vectors::<S>(&self.residuals).zip(vectors::<S>(&self.no_fall));
        for ((residual, no_fall), value) in rows.zip(vectors::<S>(line)) {
            let barred = S::f32s::from_slice(simd, residual) + S::f32s::from_slice(simd, no_fall);
            let gap = (-barred + greatest).max(0.0);
            let curvature = (-S::f32s::from_slice(simd, value) + 1.0).max(MIN_CURVATURE);
            falling.update(gap * gap / curvature);
        }
        falling.finish().0
    }

    /// Raises dual `i`, whose residual is `greatest`, and lowers dual `j` by as much.
    #[inline(always)]
    fn step(&mut self, [i, j]: [usize; 2], greatest: f32, [line_i, line_j]: [&[f32]; 2]) {
        let curvature = 2.0 * (1.0 - line_i[j]).max(MIN_CURVATURE);
        let unbounded = f64::from((greatest - self.residuals[j]) / curvature);
        let [_, high] = self.limits[i];
        let [low, _] = self.limits[j];
        let most_rise = high - self.duals[i];
        let most_fall = self.duals[j] - low;
        let step = unbounded.min(most_rise).min(most_fall);
        // A dual that reaches its limit is set to it, since rounding could leave it just short.
        self.duals[i] = if step == most_rise { high } else { self.duals[i] + step };
        self.duals[j] = if step == most_fall { low } else { self.duals[j] - step };
        self.set_barriers(i);
        self.set_barriers(j);
        for (residual, (a, b)) in self.residuals.iter_mut().zip(line_i.iter().zip(line_j)) {
            *residual -= step as f32 * (a - b);
        }
    }

    /// The mean residual of the duals that are at neither limit, or else of the finite `extremes`.
    fn intercept(&self, extremes: [f32; 2]) -> f64 {
        let is_free = |&member: &usize| self.no_rise[member] + self.no_fall[member] == 0.0;
        let free = (0..self.duals.len()).filter(is_free);
        let mut residuals: Vec<f32> = free.map(|member| self.residuals[member]).collect();
        if residuals.is_empty() {
            residuals.extend(extremes.into_iter().filter(|extreme| extreme.is_finite()));
        }
        let total: f64 = residuals.iter().map(|&residual| f64::from(residual)).sum();
        total / residuals.len().max(1) as f64
    }
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f32]) -> std::slice::ChunksExact<'_, f32> {
    values.chunks_exact(S::f32s::LEN)
}

/// The place of the first greatest value in a sequence of vectors.
struct ArgMax<S: Simd> {
    value: S::f32s,
    place: S::u32s,
    next: S::u32s,
}

impl<S: Simd> ArgMax<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = S::u32s::from_fn(simd, |lane| lane as u32);
        Self { value: S::f32s::splat(simd, f32::NEG_INFINITY), place: next, next }
    }

    #[inline(always)]
    fn update(&mut self, value: S::f32s) {
        self.place = value.simd_gt(self.value).select(self.next, self.place);
        self.value = self.value.max(value);
        self.next += S::u32s::LEN as u32;
    }

    #[inline(always)]
    fn finish(self) -> (usize, f32) {
        let value = self.value.reduce_max();
        // `next` is past every place, so it never wins the minimum.
        let places = self.value.simd_eq(value).select(self.place, self.next);
        (places.reduce_min() as usize, value)
    }
}
