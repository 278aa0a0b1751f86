"""Gymnasium environments, seen as parallel PettingZoo ones."""
