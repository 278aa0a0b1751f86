"""Results for others to use: static sites, and datasets for training."""
