mod bands;
mod learned;
mod loss;
mod reranking;
