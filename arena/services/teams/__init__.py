"""The teams of a competition, their uploads, and the entries and deadlines that follow."""
