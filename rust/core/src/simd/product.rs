//! An affine map applied to a tile.
//!
//! The plain algorithm:
//!
//! ```text
//! for each output o:
//!     out[o] = intercept[o]
//!     for each input i: out[o] += weight[o][i] * in[i]
//! ```
//!
//! - Up to 16 outputs, a panel, are summed at once in registers. Each input is then loaded once for
//!   the panel, and the independent sums hide the latency of a multiply-add.
//! - A panel's weights are stored input by input, so they are read straight through.
//! - The same layout lets rows put the outputs across the lanes instead: a single row, a sparse one,
//!   or rows so long that transposing them would cost more than transposing their outputs. Both
//!   ways add the inputs in the same order, so their bits agree.
//!
//! A library's matrix product would need the rows in memory, and its rounding would depend on the
//! batch.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, splat};
use super::prefetch::prefetch;
use crate::error::{Error, Result, expect_at_most, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;

/// Outputs whose weights lie side by side: a whole number of vectors at every level.
const PANEL: usize = 16;
/// How far ahead long rows are prefetched.
const PREFETCHED_ROWS: usize = 8;
/// The most inputs that a map can be spread over; the table of their places then takes 1 GB.
const MAX_SPREAD_INPUTS: usize = 1 << 28;

#[derive(Debug, Clone)]
pub(crate) struct Product<T> {
    pub inputs: usize,
    pub outputs: usize,
    /// For each panel of outputs, its intercepts and then its weights for each input.
    panels: Vec<[T; PANEL]>,
    /// Where in a panel each input's weights are, or empty if every input has its own.
    places: Vec<u32>,
    /// The length of a panel.
    height: usize,
}

impl<T: Real> Product<T> {
    /// `weights` has a row for each output.
    pub fn new(name: &'static str, weights: Matrix<'_, f64>, intercepts: &[f64]) -> Result<Self> {
        let [outputs, inputs] = weights.shape();
        expect_size(name, "rows", outputs, intercepts.len())?;
        let mut panels = vec![[T::default(); PANEL]; outputs.div_ceil(PANEL) * (inputs + 1)];
        for (output, &intercept) in intercepts.iter().enumerate() {
            let panel = &mut panels[output / PANEL * (inputs + 1)..];
            let row = (0..inputs).map(|input| weights.get(output, input));
            for (entries, value) in panel.iter_mut().zip(std::iter::once(intercept).chain(row)) {
                entries[output % PANEL] = T::of(value);
            }
        }
        Ok(Self { inputs, outputs, panels, places: Vec::new(), height: inputs + 1 })
    }

    /// A point's squared distance from each of `points`, less its own squared norm.
    ///
    /// `|x - p|^2` is `|x|^2 + (|p|^2 - 2 p.x)`, and the bracket is an affine map of `x`.
    pub fn of_distances(points: &[f64], axes: usize) -> Result<Self> {
        let squared_length = |point: &[f64]| point.iter().map(|x| x * x).sum();
        let norms: Vec<f64> = points.chunks(axes).map(squared_length).collect();
        let slopes: Vec<f64> = points.iter().map(|x| -2.0 * x).collect();
        Self::new("prototypes", Matrix::row_major(&slopes, axes)?, &norms)
    }

    /// Makes the inputs so far the `used` ones of `inputs`, and gives all others the weight 0.
    ///
    /// Such a map can only be applied to one row at a time.
    pub fn spread_over(self, used: &[i32], inputs: usize) -> Result<Self> {
        expect_size("features", "entries", used.len(), self.inputs)?;
        expect_at_most("the model", "features", inputs, MAX_SPREAD_INPUTS)?;
        // The others share a row of zeros, so that a NaN among them still shows in the outputs.
        let mut places = vec![self.height as u32; inputs];
        for (&input, place) in used.iter().zip(1..) {
            let value = input.into();
            let fault = Error::Parameter { name: "a feature", value, requirement: "a column of X" };
            *places.get_mut(input as usize).ok_or(fault)? = place;
        }
        let zeros = [[T::default(); PANEL]];
        let panels =
            self.panels.chunks_exact(self.height).flat_map(|panel| panel.iter().chain(&zeros));
        Ok(Self {
            inputs,
            panels: panels.copied().collect(),
            places,
            height: self.height + 1,
            ..self
        })
    }

    pub fn is_spread(&self) -> bool {
        !self.places.is_empty()
    }

    /// The outputs rounded up to whole panels, which is the room that the results need.
    pub fn padded_outputs(&self) -> usize {
        self.outputs.next_multiple_of(PANEL)
    }

    pub fn work(&self) -> usize {
        (self.height - 1) * self.outputs
    }

    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Lanes<T, S>], outputs: &mut [Lanes<T, S>]) {
        self.for_each_part(
            simd,
            inputs,
            #[inline(always)]
            |first, sums| outputs[first..][..sums.len()].copy_from_slice(sums),
        );
    }

    /// The least output, with none of them stored. There must be one.
    #[simd]
    pub fn least<S: Simd>(&self, simd: S, inputs: &[Lanes<T, S>]) -> Lanes<T, S> {
        // Four running minima keep the chain of dependent steps short.
        let mut least = [splat(simd, T::MAX); 4];
        self.for_each_part(
            simd,
            inputs,
            #[inline(always)]
            |first, sums| {
                for (place, &sum) in sums.iter().enumerate() {
                    if first + place < self.outputs {
                        least[place % 4] = least[place % 4].min(sum);
                    }
                }
            },
        );
        least[0].min(least[1]).min(least[2].min(least[3]))
    }

    /// Hands `take` the outputs, a few at a time, each time with the number of the first.
    #[inline(always)]
    fn for_each_part<S: Simd>(
        &self,
        simd: S,
        inputs: &[Lanes<T, S>],
        mut take: impl FnMut(usize, &[Lanes<T, S>]),
    ) {
        // Only the widest vectors come with enough registers for a whole panel.
        let many_registers = size_of::<Lanes<T, S>>() == 64;
        for (first, panel) in (0..).step_by(PANEL).zip(self.panels.chunks_exact(self.height)) {
            match self.outputs - first {
                ..=8 => take(first, &accumulate::<S, T, 0, 8>(simd, panel, inputs)),
                9..=12 => take(first, &accumulate::<S, T, 0, 12>(simd, panel, inputs)),
                _ if many_registers => {
                    take(first, &accumulate::<S, T, 0, PANEL>(simd, panel, inputs))
                }
                _ => {
                    take(first, &accumulate::<S, T, 0, 8>(simd, panel, inputs));
                    take(first + 8, &accumulate::<S, T, 8, 8>(simd, panel, inputs));
                }
            }
        }
    }

    /// The same map for the entries of one row, with the outputs across the lanes. The bits agree.
    #[inline(always)]
    pub fn apply_to_row<S: Simd>(
        &self,
        simd: S,
        entries: impl Iterator<Item = (usize, T)> + Clone,
        outputs: &mut [T],
    ) {
        let place =
            |input: usize| self.places.get(input).map_or(input + 1, |&place| place as usize);
        for (number, panel) in self.panels.chunks_exact(self.height).enumerate() {
            let terms = entries.clone().map(|(input, value)| (&panel[place(input)], [value]));
            sum_across::<S, T, 1>(simd, &panel[0], terms, &mut outputs[number * PANEL..], 0);
        }
    }

    /// The same for some `rows` of a row-major matrix. Each gets [`Self::padded_outputs`] entries.
    #[simd]
    pub fn apply_to_rows<S: Simd>(
        &self,
        simd: S,
        matrix: &Matrix<'_, T>,
        rows: [usize; 2],
        outputs: &mut [T],
    ) {
        // Eight running sums hide the latency of a multiply-add.
        match PANEL / Lanes::<T, S>::LEN {
            1 => self.apply_to_groups::<S, 8>(simd, matrix, rows, outputs),
            2 => self.apply_to_groups::<S, 4>(simd, matrix, rows, outputs),
            _ => self.apply_to_groups::<S, 2>(simd, matrix, rows, outputs),
        }
    }

    #[inline(always)]
    fn apply_to_groups<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        matrix: &Matrix<'_, T>,
        [first, count]: [usize; 2],
        outputs: &mut [T],
    ) {
        let width = self.padded_outputs();
        for (group, outputs) in outputs[..count * width].chunks_mut(ROWS * width).enumerate() {
            let row_at = matrix.rows_from([first + group * ROWS, ROWS]);
            let rows: [_; ROWS] = std::array::from_fn(|place| &row_at(place)[..self.inputs]);
            let ahead = PREFETCHED_ROWS * matrix.stride();
            for (number, panel) in self.panels.chunks_exact(self.height).enumerate() {
                let terms = (0..self.inputs).zip(&panel[1..]).map(
                    #[inline(always)]
                    |(input, weights)| {
                        prefetch(rows[0], ahead + input * ROWS);
                        (weights, std::array::from_fn(|place| rows[place][input]))
                    },
                );
                sum_across::<S, T, ROWS>(
                    simd,
                    &panel[0],
                    terms,
                    &mut outputs[number * PANEL..],
                    width,
                );
            }
        }
    }
}

/// Sums one panel for a few rows, from each input's weights and its value in each row.
///
/// The rows' results start `stride` apart in `outputs`, for as long as that has room.
#[inline(always)]
fn sum_across<'a, S: Simd, T: Real, const ROWS: usize>(
    simd: S,
    intercepts: &[T; PANEL],
    terms: impl Iterator<Item = (&'a [T; PANEL], [T; ROWS])>,
    outputs: &mut [T],
    stride: usize,
) {
    let lanes = Lanes::<T, S>::LEN;
    let mut start = [splat(simd, T::default()); PANEL / 2];
    for (sum, intercepts) in start.iter_mut().zip(intercepts.chunks_exact(lanes)) {
        *sum = Lanes::<T, S>::from_slice(simd, intercepts);
    }
    let mut sums = [start; ROWS];
    for (weights, values) in terms {
        for (part, weights) in weights.chunks_exact(lanes).enumerate() {
            let weights = Lanes::<T, S>::from_slice(simd, weights);
            for row in 0..ROWS {
                sums[row][part] = weights.mul_add(values[row], sums[row][part]);
            }
        }
    }
    for (row, sums) in sums.iter().enumerate() {
        if let Some(outputs) = outputs.get_mut(row * stride..row * stride + PANEL) {
            for (sum, outputs) in sums.iter().zip(outputs.chunks_exact_mut(lanes)) {
                sum.store_slice(outputs);
            }
        }
    }
}

/// Computes `COUNT` outputs of a panel, from its output `FIRST` on.
#[inline(always)]
fn accumulate<S: Simd, T: Real, const FIRST: usize, const COUNT: usize>(
    simd: S,
    panel: &[[T; PANEL]],
    inputs: &[Lanes<T, S>],
) -> [Lanes<T, S>; COUNT] {
    let mut sums = [splat(simd, T::default()); COUNT];
    for (sum, &intercept) in sums.iter_mut().zip(&panel[0][FIRST..]) {
        *sum = splat(simd, intercept);
    }
    for (input, weights) in inputs.iter().zip(&panel[1..]) {
        for (sum, &weight) in sums.iter_mut().zip(&weights[FIRST..]) {
            *sum = input.mul_add(weight, *sum);
        }
    }
    sums
}
