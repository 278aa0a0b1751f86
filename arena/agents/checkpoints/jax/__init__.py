"""Rebuilds a policy from Flax or Haiku parameters. `layouts/flax.py` is the way in."""
