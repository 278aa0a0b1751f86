"""From results to a leaderboard: one module for each kind."""
