"""Games whose rules run in a child process, under any interpreter. See docs/child-games.md."""
