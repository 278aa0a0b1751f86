"""RLGym's Rocket League simulator, which needs NumPy 1 and so an environment of its own."""
