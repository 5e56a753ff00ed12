//! Error-correcting output codes with a reject option: the algorithms of demur, with no Python.
//!
//! Decoding two rows of one-vs-rest scores, where column 2 abstains between -0.5 and 0.5:
//!
//! ```
//! use demur_core::{ClassLosses, Code, Compute, Loss, LossDecoder, Matrix, Model, Outputs, Weights};
//!
//! let code = Code::new(Matrix::row_major(&[1, -1, -1, -1, 1, -1, -1, -1, 1], 3)?)?;
//! let losses = ClassLosses::new(code, Loss::Hinge, Weights::Nonzero, true)?;
//! let bands = [[0.0, 0.0], [0.0, 0.0], [-0.5, 0.5]];
//! let model = Model::from(LossDecoder::new(losses).with_bands(&bands)?);
//!
//! let scores = [-1.0f32, 2.0, -1.0, 0.25, -1.0, 0.4];
//! let (mut label, mut loss) = ([0; 2], [0.0; 2]);
//! let outputs = Outputs { label: &mut label, loss: &mut loss, ..Outputs::default() };
//! model.run(Matrix::row_major(&scores, 3)?.into(), outputs, Compute::default())?;
//!
//! assert_eq!(label, [1, 0]);
//! assert_eq!(loss, [0.0, 1.75 / 3.0]);
//! # Ok::<(), demur_core::Error>(())
//! ```
//!
//! # Layout
//!
//! The files at the top of the source hold what everything uses: errors, floats, matrices, codes
//! and threads. Each folder imports only from those files and from the folders before it here.
//!
//! | Folder | Job |
//! |---|---|
//! | `simd` | Vector building blocks: tiles, `exp` and `ln`, products, shared sums |
//! | `columns` | Features to column scores |
//! | `decoders` | Column scores to a loss for each class |
//! | `familiarity` | How far a row is from the training rows |
//! | `decision` | Losses to labels, confidences and rejections |
//! | `model` | The loop that takes strips of rows through those stages |
//! | `ranking` | ROC hulls, bands and error-reject curves |
//! | `training` | Linear learners and kernel machines for all columns and folds; codes; row hashes |
#![warn(missing_docs)]

mod batch;
mod code;
mod columns;
mod compute;
mod csr;
mod decision;
mod decoders;
mod error;
mod familiarity;
mod halves;
mod input;
mod matrix;
mod model;
mod ranking;
mod real;
mod simd;
mod training;
mod weights;

pub use batch::Batch;
pub use code::{Code, MAX_CLASSES, MAX_CODE_ENTRIES, MAX_COLUMNS};
pub use columns::{Columns, Kernel, MarginLink};
pub use compute::Compute;
pub use csr::Csr;
pub use decision::*;
pub use decoders::*;
pub use error::{Error, Result};
pub use familiarity::{DenseSummary, Familiarity, Link, SparseSummary, Summary};
pub use fearless_simd::Level;
pub use halves::widen_halves;
pub use input::Input;
pub use matrix::{Matrix, Order};
pub use model::Model;
pub use ranking::*;
pub use real::Real;
pub use training::*;
pub use weights::check_weights;
