"""Agents written in Python: files, which run in a child, and functions of this process."""
