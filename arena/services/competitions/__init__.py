"""Competitions: tournaments, deadlines and quotas under one name, played by teams."""
