//! The scores of all columns from the features, for linear learners and kernel machines.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result, expect_at_most, expect_size};
use crate::matrix::{Csr, Matrix};
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant, exp};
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

/// The binary learners of all columns, as one function of the features.
#[derive(Debug, Clone)]
pub struct Columns<T> {
    /// The scores, or for kernel machines the dot products with the support vectors.
    product: Product<T>,
    machines: Option<Machines<T>>,
}

#[derive(Debug, Clone)]
struct Machines<T> {
    /// The mean support vector. Distances measured from it lose little to cancellation.
    origin: Vec<T>,
    /// Each distinct kernel, with the support vectors that it is needed at.
    kernels: Vec<(Kernel, Vec<u32>)>,
    sums: Sums<T>,
    intercepts: Vec<T>,
}

impl<T: Real> Columns<T> {
    /// Column `h` scores `coefficients[h] . x + intercepts[h]`.
    pub fn linear(coefficients: Matrix<'_, f64>, intercepts: &[f64]) -> Result<Self> {
        if coefficients.columns == 0 {
            return Err(Error::Empty { name: "coefficients" });
        }
        Ok(Self {
            product: Product::new("coefficients", coefficients, intercepts)?,
            machines: None,
        })
    }

    /// Column `h` scores `sum_s duals[h, s] kernels[h](x, vectors[s]) + intercepts[h]`.
    ///
    /// The kernels must be all radial or all polynomial. Distances or dot products are computed
    /// once for all columns, and so is a kernel that several columns have.
    pub fn kernel_machines(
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
        let (mut origin, mut norms) = (Vec::new(), vec![0.0; count]);
        if radial > 0 {
            origin = (0..features)
                .map(|feature| rows[feature..].iter().step_by(features).sum::<f64>() / count as f64)
                .collect();
            for (row, norm) in rows.chunks_exact_mut(features).zip(&mut norms) {
                for (value, origin) in row.iter_mut().zip(&origin) {
                    *norm += (*value - origin).powi(2);
                    *value = -2.0 * (*value - origin);
                }
            }
        }

        let mut distinct: Vec<(Kernel, Vec<u32>)> = Vec::new();
        let (mut group_of, mut place_of) = (FxHashMap::default(), FxHashMap::default());
        let mut terms = Vec::new();
        for (column, &kernel) in kernels.iter().enumerate() {
            let group = *group_of.entry(format!("{kernel:?}")).or_insert_with(|| {
                distinct.push((kernel, Vec::new()));
                distinct.len() - 1
            });
            let needed = &mut distinct[group].1;
            let place = |(vector, dual): (usize, f64)| {
                let place = place_of.entry((group, vector)).or_insert_with(|| {
                    needed.push(vector as u32);
                    needed.len() - 1
                });
                (*place, dual)
            };
            terms.push((group, duals.row(column)?.map(place).collect::<Vec<_>>()));
        }
        let starts: Vec<usize> = distinct
            .iter()
            .scan(0, |end, (_, needed)| Some(std::mem::replace(end, *end + needed.len())))
            .collect();
        let lists = terms.iter().map(|(group, terms)| {
            terms.iter().map(|&(place, dual)| (starts[*group] + place, dual))
        });
        let machines = Machines {
            origin: convert(&origin),
            sums: Sums::weighted(place_of.len(), lists),
            kernels: distinct,
            intercepts: convert(intercepts),
        };
        Ok(Self {
            machines: Some(machines),
            ..Self::linear(Matrix::row_major(&rows, features)?, &norms)?
        })
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.product.inputs
    }

    /// The number of columns.
    pub fn count(&self) -> usize {
        self.machines.as_ref().map_or(self.product.outputs, |machines| machines.intercepts.len())
    }

    /// The scores rounded up to the room that computing them needs.
    pub(crate) fn padded_outputs(&self) -> usize {
        if self.machines.is_some() { self.count() } else { self.product.padded_outputs() }
    }

    pub(crate) fn scratch(&self) -> usize {
        self.machines
            .as_ref()
            .map_or(0, |machines| self.product.padded_outputs() + machines.sums.slots())
    }

    pub(crate) fn work(&self) -> usize {
        self.product.work()
            + self
                .machines
                .as_ref()
                .map_or(0, |machines| 2 * machines.sums.work() + 20 * machines.sums.slots())
    }

    /// The map from features to scores, if it is linear.
    pub(crate) fn as_linear(&self) -> Option<&Product<T>> {
        self.machines.is_none().then_some(&self.product)
    }

    #[simd]
    pub(crate) fn score<S: Simd>(
        &self,
        simd: S,
        features: &mut [Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        scores: &mut [Lanes<T, S>],
    ) {
        let Some(machines) = &self.machines else {
            return self.product.apply(simd, features, scores);
        };
        let mut norm = constant::<S, T>(simd, 0.0);
        for (feature, &origin) in features.iter_mut().zip(&machines.origin) {
            *feature -= origin;
            norm = feature.mul_add(*feature, norm);
        }
        let (products, table) = scratch.split_at_mut(self.product.padded_outputs());
        self.product.apply(simd, features, products);
        let mut values = machines.sums.inputs(table).iter_mut();
        for (kernel, vectors) in &machines.kernels {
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
        machines.sums.evaluate::<S, Plain>(simd, table, scores);
        scores
            .iter_mut()
            .zip(&machines.intercepts)
            .for_each(|(score, &intercept)| *score += intercept);
    }
}

#[inline(always)]
fn power<S: Simd, T: Real>(simd: S, mut base: Lanes<T, S>, mut degree: u32) -> Lanes<T, S> {
    let mut result = constant::<S, T>(simd, 1.0);
    while degree > 0 {
        if degree % 2 == 1 {
            result *= base;
        }
        (base, degree) = (base * base, degree / 2);
    }
    result
}
