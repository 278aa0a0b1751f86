"""A first entry for any game: an agent, a script that trains it, and one that checks it."""
