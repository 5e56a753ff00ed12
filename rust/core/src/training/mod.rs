//! The parts of training that are too slow in Python.

mod condense;
mod linear;
mod random_code;
mod rounds;
mod row_hashes;
mod svm;

pub use condense::condense;
pub use linear::{LinearProblem, LinearSolution, Objective, Search, fit_linear, search_lines};
pub use random_code::random_code;
pub use rounds::Rounds;
pub use row_hashes::row_hashes;
pub use svm::{Machine, fit_machines};
