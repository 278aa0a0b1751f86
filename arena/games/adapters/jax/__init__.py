"""What the libraries that are written in JAX share: episodes stepped with jit and vmap."""
