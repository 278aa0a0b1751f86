"""Leaderboards from results that were played elsewhere."""
