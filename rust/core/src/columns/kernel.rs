//! Support vector machines that share one set of support vectors.
//!
//! One product gives a row's dot products with all support vectors, or for radial kernels its
//! squared distances as `|x|^2 + (|s|^2 - 2 s.x)`. Each distinct kernel is then evaluated once at
//! each support vector that needs it, and every column is a weighted sum of those values.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rustc_hash::FxHashMap;

use crate::csr::Csr;
use crate::error::{Error, Result, expect_at_most, expect_size};
use crate::matrix::Matrix;
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::exp;
use crate::simd::product::Product;
use crate::simd::sums::{Plain, Sums};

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

#[derive(Debug, Clone)]
pub(super) struct KernelMachines<T> {
    /// The mean support vector, or empty. Distances measured from it lose little to cancellation.
    origin: Vec<T>,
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

        let mut rows = vectors.to_vec();
        let mut norms = vec![0.0; count];
        let mut origin = Vec::new();
        if radial > 0 {
            let total = |feature: usize| rows[feature..].iter().step_by(features).sum::<f64>();
            origin = (0..features).map(|feature| total(feature) / count as f64).collect();
            for (row, norm) in rows.chunks_exact_mut(features).zip(&mut norms) {
                for (value, origin) in row.iter_mut().zip(&origin) {
                    *norm += (*value - origin).powi(2);
                    *value = -2.0 * (*value - origin);
                }
            }
        }
        let (kernels, sums) = share_kernels(kernels, duals)?;
        Ok(Self {
            origin: convert(&origin),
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
        self.product.padded_outputs() + self.sums.slots()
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
        let mut norm = constant::<S, T>(simd, 0.0);
        for (feature, &origin) in features.iter_mut().zip(&self.origin) {
            *feature -= origin;
            norm = feature.mul_add(*feature, norm);
        }
        let (products, table) = scratch.split_at_mut(self.product.padded_outputs());
        self.product.apply(simd, features, products);
        let mut values = self.sums.inputs(table).iter_mut();
        for SharedKernel { kernel, vectors } in &self.kernels {
            for (&vector, value) in vectors.iter().zip(&mut values) {
                let product = products[vector as usize];
                *value = match *kernel {
                    Kernel::Rbf { gamma } => {
                        exp::<S, T>(simd, (product + norm).max(T::default()) * T::of(-gamma))
                    }
                    Kernel::Polynomial { gamma, coef0, degree } => {
                        power::<S, T>(simd, product.mul_add(T::of(gamma), T::of(coef0)), degree)
                    }
                };
            }
        }
        self.sums.evaluate::<S, Plain>(simd, table, scores);
        for (score, &intercept) in scores.iter_mut().zip(&self.intercepts) {
            *score += intercept;
        }
    }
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
