//! The extension module `demur._core`: it borrows arrays, releases the GIL and turns errors into
//! exceptions. `python/demur/_core.pyi` lists what it offers.

#[cfg(target_os = "linux")]
mod allocator;
mod arrays;
mod decoding;
mod errors;
mod model;
mod ranking;
mod state;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::decoding::{class_losses, decode, trimmed_loss_hull};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::ranking::{cost_bands, error_reject_curve, error_reject_hull, rate_bands, roc_hull};
    #[pymodule_export]
    use crate::training::{check_code, check_code_shape, random_code, svm_fold_scores};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
