"""Rebuilds a Stable-Baselines3 zip from its JSON and its weights."""
