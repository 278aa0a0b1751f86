"""A study: many agents in many games, within a cap, kept in a folder so that it can go on."""
