//! The parts of training that are too slow in Python.

mod random_code;
mod row_hashes;
mod smo;
mod svm_folds;

pub use random_code::random_code;
pub use row_hashes::row_hashes;
pub use svm_folds::{Fold, svm_fold_scores};
