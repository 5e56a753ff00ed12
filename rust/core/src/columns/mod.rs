//! The scores of all columns from the features, for linear learners and kernel machines.

mod kernel;
mod link;

pub use kernel::Kernel;
pub use link::MarginLink;

use fearless_simd::Simd;

use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::product::Product;
use kernel::KernelMachines;

/// The binary learners of all columns, as one function of the features.
#[derive(Debug, Clone)]
pub struct Columns<T>(Learners<T>);

#[derive(Debug, Clone)]
enum Learners<T> {
    Linear(Product<T>),
    Kernel(Box<KernelMachines<T>>),
}

impl<T: Real> Columns<T> {
    /// Column `h` scores `coefficients[h] . x + intercepts[h]`.
    pub fn linear(coefficients: Matrix<'_, f64>, intercepts: &[f64]) -> Result<Self> {
        if coefficients.columns() == 0 {
            return Err(Error::Empty { name: "coefficients" });
        }
        let product = Product::new("coefficients", coefficients, intercepts)?;
        Ok(Self(Learners::Linear(product)))
    }

    /// Linear learners over `features` features, with coefficients only for those that are `used`.
    pub fn linear_on_few(
        coefficients: Matrix<'_, f64>,
        intercepts: &[f64],
        used: &[i32],
        features: usize,
    ) -> Result<Self> {
        if features == 0 {
            return Err(Error::Empty { name: "coefficients" });
        }
        let product = Product::new("coefficients", coefficients, intercepts)?;
        Ok(Self(Learners::Linear(product.spread_over(used, features)?)))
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
        let machines = KernelMachines::new(vectors, duals, kernels, intercepts)?;
        Ok(Self(Learners::Kernel(Box::new(machines))))
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        match &self.0 {
            Learners::Linear(product) => product.inputs,
            Learners::Kernel(machines) => machines.features(),
        }
    }

    /// The number of columns.
    pub fn count(&self) -> usize {
        match &self.0 {
            Learners::Linear(product) => product.outputs,
            Learners::Kernel(machines) => machines.count(),
        }
    }

    /// The vectors that `score` may write, which can be more than the columns.
    pub(crate) fn padded_outputs(&self) -> usize {
        match &self.0 {
            Learners::Linear(product) => product.padded_outputs(),
            Learners::Kernel(machines) => machines.count(),
        }
    }

    pub(crate) fn scratch(&self) -> usize {
        match &self.0 {
            Learners::Linear(_) => 0,
            Learners::Kernel(machines) => machines.scratch(),
        }
    }

    pub(crate) fn work(&self) -> usize {
        match &self.0 {
            Learners::Linear(product) => product.work(),
            Learners::Kernel(machines) => machines.work(),
        }
    }

    /// The map from features to scores, if it is linear.
    pub(crate) fn as_linear(&self) -> Option<&Product<T>> {
        match &self.0 {
            Learners::Linear(product) => Some(product),
            Learners::Kernel(_) => None,
        }
    }

    /// Scores a tile. It may change `features`.
    #[inline(always)]
    pub(crate) fn score<S: Simd>(
        &self,
        simd: S,
        features: &mut [Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        scores: &mut [Lanes<T, S>],
    ) {
        match &self.0 {
            Learners::Linear(product) => product.apply(simd, features, scores),
            Learners::Kernel(machines) => machines.score(simd, features, scratch, scores),
        }
    }
}
