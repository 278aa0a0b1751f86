"""Rating against training step, with no server."""
