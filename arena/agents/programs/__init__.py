"""Agents in any language: programs that speak JSON lines, and chess engines that speak UCI."""
