"""Child processes that open and run files: their wire, their pool and their confinement."""
