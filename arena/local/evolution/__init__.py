"""Which agents take over a population, when those that earn more leave more successors."""
