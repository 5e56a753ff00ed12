mod random_code;
mod svm_folds;
