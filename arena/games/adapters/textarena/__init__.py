"""TextArena's games, whose moves are free text."""
