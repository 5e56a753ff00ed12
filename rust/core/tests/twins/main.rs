//! Every kernel against a naive twin, at every vector level that this CPU has.
//!
//! The modules follow those of the crate; `inputs`, `naive` and `outputs` hold what they share.

mod columns;
mod decision;
mod decoders;
mod familiarity;
mod inputs;
mod model;
mod naive;
mod outputs;
mod ranking;
mod training;
mod weights;
