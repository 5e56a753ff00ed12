mod bands;
mod learned;
mod loss;
