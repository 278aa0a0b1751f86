"""Use cases with no database. The commands, `import arena` and the services call them."""
