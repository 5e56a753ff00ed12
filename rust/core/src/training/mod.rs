//! The parts of training that are too slow in Python.

mod random_code;
mod smo;
mod svm_folds;

pub use random_code::random_code;
pub use svm_folds::{Fold, svm_fold_scores};
