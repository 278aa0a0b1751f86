"""Pgx's environments as games."""
