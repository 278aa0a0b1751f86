"""Environments to train in, whose other seats are played by Arena's agents."""
