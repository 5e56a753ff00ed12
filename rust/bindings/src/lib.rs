//! The extension module `demur._core`: it borrows arrays, releases the GIL and turns errors into
//! exceptions. `python/demur/_core.pyi` lists its contents.
//!
//! `arrays`, `errors` and `run` convert and call; `records`, `losses`, `learned`, `familiarity` and
//! `stages` read fitted state; `model`, `decoding`, `ranking`, `solvers` and `training` are what
//! Python sees. Each imports only from earlier ones.

#[cfg(target_os = "linux")]
mod allocator;
mod arrays;
mod decoding;
mod errors;
mod familiarity;
mod learned;
mod losses;
mod memory;
mod model;
mod ranking;
mod records;
mod run;
mod solvers;
mod stages;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::decoding::{band_sides, class_losses, decode, normalized_scores, widen_halves};
    #[pymodule_export]
    use crate::familiarity::log_distances;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::ranking::{
        band_tangents, cost_bands, error_reject_curve, error_reject_hull, rate_bands, roc_hull,
        trimmed_loss_hull,
    };
    #[pymodule_export]
    use crate::solvers::{fit_linear, fit_machines, search_lines};
    #[pymodule_export]
    use crate::training::{
        check_code, check_code_shape, check_weights, condense, random_code, row_hashes,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
