//! Support vector machines that share one set of support vectors.
//!
//! One product gives a row's dot products with all support vectors, or for radial kernels its
//! squared distances as `|x|^2 + (|s|^2 - 2 s.x)`. Each distinct kernel is then evaluated once at
//! each support vector that needs it, and every column is a weighted sum of those values.
//!
//! That expanded square has a rounding error in proportion to `|x|^2`, which can exceed the
//! distance itself.
//!
//! - Rows and support vectors are measured from the median support vector. Unlike the mean, it
//!   stays among the ordinary values when some are huge, such as a code for "missing".
//! - A row that is still far from there gets its distances from plain differences, but only to the
//!   support vectors that may be close enough to count. Each lane chooses by its own row, so a
//!   score does not depend on the batch.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rustc_hash::FxHashMap;

use crate::compute::take_front;
use crate::csr::Csr;
use crate::error::{Error, Result, expect_at_most, expect_size};
use crate::matrix::Matrix;
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::decay;
use crate::simd::product::Product;
use crate::simd::sums::{Plain, Sums};

/// Beyond this `gamma |x - s|^2`, a kernel value is below 1e-43 and its digits do not matter.
const VANISHING_EXPONENT: f64 = 100.0;
/// The origin is the median of at most this many evenly spaced support vectors.
const ORIGIN_SAMPLE: usize = 255;

/// A support vector machine's kernel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kernel {
    /// `exp(-gamma |x - s|^2)`
    Rbf {
        /// The inverse squared width.
        gamma: f64,
    },
    /// `(gamma x.s + coef0)^degree`
    Polynomial {
        /// The scale of the dot product.
        gamma: f64,
        /// What is added to it.
        coef0: f64,
        /// The power.
        degree: u32,
    },
}

/// A kernel, and the support vectors that some column needs it at.
#[derive(Debug, Clone)]
struct SharedKernel {
    kernel: Kernel,
    vectors: Vec<u32>,
}

/// What radial kernels need to keep their distances accurate.
#[derive(Debug, Clone)]
struct Radial<T> {
    origin: Vec<T>,
    /// The support vectors as they were given, since subtracting the origin rounds them.
    vectors: Vec<T>,
    /// The squared distance from the origin beyond which a row is far.
    far: T,
    /// The squared distance beyond which every kernel vanishes.
    reach: T,
}

impl<T: Real> Radial<T> {
    fn new(vectors: &[f64], origin: &[f64], kernels: &[SharedKernel]) -> Self {
        let gammas = kernels.iter().filter_map(|shared| match shared.kernel {
            Kernel::Rbf { gamma } if !shared.vectors.is_empty() => Some(gamma),
            Kernel::Rbf { .. } | Kernel::Polynomial { .. } => None,
        });
        // Up to this `gamma |x|^2`, the expanded square costs a kernel value about four digits of
        // `f64`, or one of `f32`.
        let far_exponent = if T::BITS == 32 { 16.0 } else { 1e4 };
        Self {
            origin: convert(origin),
            vectors: convert(vectors),
            far: T::of(far_exponent / gammas.clone().fold(0.0, f64::max)),
            reach: T::of(VANISHING_EXPONENT / gammas.fold(f64::INFINITY, f64::min)),
        }
    }

    /// Writes the features less the origin, and returns their squared norm.
    #[inline(always)]
    fn center<S: Simd>(
        &self,
        simd: S,
        features: &[Lanes<T, S>],
        centered: &mut [Lanes<T, S>],
    ) -> Lanes<T, S> {
        let mut norm = constant::<S, T>(simd, 0.0);
        for ((centered, &feature), &origin) in centered.iter_mut().zip(features).zip(&self.origin) {
            *centered = feature - origin;
            norm = centered.mul_add(*centered, norm);
        }
        norm
    }

    /// Turns `products` into squared distances, by plain differences where a far row needs them.
    #[simd]
    fn measure_far_rows<S: Simd>(
        &self,
        simd: S,
        features: &[Lanes<T, S>],
        norm: Lanes<T, S>,
        products: &mut [Lanes<T, S>],
    ) {
        let is_far = norm.simd_gt(self.far);
        // A bound on the expanded square's error near the row, as a share of `norm`.
        let rounding = 8.0 * (features.len() + 2) as f64 * T::EPSILON;
        let reach = norm * T::of(rounding) + self.reach;
        for (product, vector) in products.iter_mut().zip(self.vectors.chunks_exact(features.len()))
        {
            *product += norm;
            // The negation also takes in the NaN of a square that overflowed.
            let is_inexact = is_far & !product.simd_gt(reach);
            if is_inexact.any_true() {
                let mut distance = constant::<S, T>(simd, 0.0);
                for (&feature, &value) in features.iter().zip(vector) {
                    let difference = feature - value;
                    distance = difference.mul_add(difference, distance);
                }
                *product = is_inexact.select(distance, *product);
            }
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct KernelMachines<T> {
    /// `None` for polynomial kernels.
    radial: Option<Radial<T>>,
    product: Product<T>,
    kernels: Vec<SharedKernel>,
    sums: Sums<T>,
    intercepts: Vec<T>,
}

impl<T: Real> KernelMachines<T> {
    pub fn new(
        vectors: Matrix<'_, f64>,
        duals: Csr<'_, f64>,
        kernels: &[Kernel],
        intercepts: &[f64],
    ) -> Result<Self> {
        let [count, features] = vectors.shape();
        expect_size("duals", "rows", duals.rows(), intercepts.len())?;
        expect_size("duals", "columns", duals.columns, count)?;
        expect_size("kernels", "rows", kernels.len(), intercepts.len())?;
        let radial = kernels.iter().filter(|kernel| matches!(kernel, Kernel::Rbf { .. })).count();
        if radial > 0 {
            expect_size("kernels", "radial kernels", radial, kernels.len())?;
        }
        if count == 0 || features == 0 {
            return Err(Error::Empty { name: "support_vectors" });
        }
        expect_at_most("duals", "entries", duals.values.len(), 1 << 28)?;

        let is_radial = radial > 0;
        let (kernels, sums) = share_kernels(kernels, duals)?;
        let mut rows = vectors.to_vec();
        let mut norms = vec![0.0; count];
        let mut radial = None;
        if is_radial {
            let mut origin = median_row(&rows, features);
            origin.iter_mut().for_each(|value| *value = T::of(*value).wide());
            radial = Some(Radial::new(&rows, &origin, &kernels));
            for (row, norm) in rows.chunks_exact_mut(features).zip(&mut norms) {
                for (value, origin) in row.iter_mut().zip(&origin) {
                    *norm += (*value - origin).powi(2);
                    *value = -2.0 * (*value - origin);
                }
            }
        }
        Ok(Self {
            radial,
            product: Product::new("support_vectors", Matrix::row_major(&rows, features)?, &norms)?,
            kernels,
            sums,
            intercepts: convert(intercepts),
        })
    }

    pub fn features(&self) -> usize {
        self.product.inputs
    }

    pub fn count(&self) -> usize {
        self.intercepts.len()
    }

    pub fn scratch(&self) -> usize {
        self.features() + self.product.padded_outputs() + self.sums.slots()
    }

    pub fn work(&self) -> usize {
        self.product.work() + 2 * self.sums.work() + 20 * self.sums.slots()
    }

    #[simd]
    pub fn score<S: Simd>(
        &self,
        simd: S,
        features: &mut [Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        scores: &mut [Lanes<T, S>],
    ) {
        let (centered, scratch) = scratch.split_at_mut(self.features());
        let (products, table) = scratch.split_at_mut(self.product.padded_outputs());
        // What a product still lacks to be a squared distance.
        let mut norm = constant::<S, T>(simd, 0.0);
        if let Some(radial) = &self.radial {
            norm = radial.center(simd, features, centered);
            self.product.apply(simd, centered, products);
            if norm.simd_gt(radial.far).any_true() {
                radial.measure_far_rows(simd, features, norm, products);
                norm = constant::<S, T>(simd, 0.0);
            }
        } else {
            self.product.apply(simd, features, products);
        }
        self.apply_kernels(simd, products, norm, self.sums.inputs(table));
        self.sums.evaluate::<S, Plain>(simd, table, scores);
        for (score, &intercept) in scores.iter_mut().zip(&self.intercepts) {
            *score += intercept;
        }
    }

    /// Writes each kernel's value at the support vectors that need it.
    #[simd]
    fn apply_kernels<S: Simd>(
        &self,
        simd: S,
        products: &[Lanes<T, S>],
        norm: Lanes<T, S>,
        mut values: &mut [Lanes<T, S>],
    ) {
        for SharedKernel { kernel, vectors } in &self.kernels {
            let places = vectors.iter().zip(take_front(&mut values, vectors.len()));
            match *kernel {
                Kernel::Rbf { gamma } => {
                    for (&vector, value) in places {
                        let distance = (products[vector as usize] + norm).max(T::default());
                        *value = decay::<S, T>(simd, distance * T::of(-gamma * LOG2_E));
                    }
                }
                Kernel::Polynomial { gamma, coef0, degree } => {
                    for (&vector, value) in places {
                        let base = products[vector as usize].mul_add(T::of(gamma), T::of(coef0));
                        *value = power::<S, T>(simd, base, degree);
                    }
                }
            }
        }
    }
}

/// Each feature's median over a sample of the rows.
fn median_row(rows: &[f64], features: usize) -> Vec<f64> {
    let step = (rows.len() / features).div_ceil(ORIGIN_SAMPLE) * features;
    let median = |feature: usize| {
        let mut values: Vec<f64> = rows[feature..].iter().step_by(step).copied().collect();
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    (0..features).map(median).collect()
}

/// The distinct kernels, and each column as a sum over their values, listed kernel by kernel.
fn share_kernels<T: Real>(
    kernels: &[Kernel],
    duals: Csr<'_, f64>,
) -> Result<(Vec<SharedKernel>, Sums<T>)> {
    let mut shared: Vec<SharedKernel> = Vec::new();
    let mut group_of_kernel = FxHashMap::default();
    let mut place_in_group = FxHashMap::default();
    let mut columns = Vec::new();
    for (column, &kernel) in kernels.iter().enumerate() {
        // Floats cannot be hashed, but their printed form is exact and can.
        let group = *group_of_kernel.entry(format!("{kernel:?}")).or_insert_with(|| {
            shared.push(SharedKernel { kernel, vectors: Vec::new() });
            shared.len() - 1
        });
        let vectors = &mut shared[group].vectors;
        let mut terms = Vec::new();
        for (vector, dual) in duals.row(column)? {
            let place = *place_in_group.entry((group, vector)).or_insert_with(|| {
                vectors.push(vector as u32);
                vectors.len() - 1
            });
            terms.push((place, dual));
        }
        columns.push((group, terms));
    }
    let mut starts = Vec::with_capacity(shared.len());
    let mut values = 0;
    for group in &shared {
        starts.push(values);
        values += group.vectors.len();
    }
    let lists = columns
        .iter()
        .map(|(group, terms)| terms.iter().map(|&(place, dual)| (starts[*group] + place, dual)));
    Ok((shared, Sums::weighted(values, lists)))
}

#[inline(always)]
fn power<S: Simd, T: Real>(simd: S, mut base: Lanes<T, S>, mut degree: u32) -> Lanes<T, S> {
    let mut result = constant::<S, T>(simd, 1.0);
    while degree > 0 {
        if degree % 2 == 1 {
            result *= base;
        }
        base *= base;
        degree /= 2;
    }
    result
}
