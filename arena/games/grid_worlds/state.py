"""How a grid world is held in integers.

A map is flattened row by row inside a thick border of wall, so that no view or beam needs a
bounds check. A cell's value is a sum of the flags below.
Kernels freeze these constants, so delete `__pycache__` after changing one.
"""

WALL, SITE, APPLE, RIVER, POLLUTION, MARKED, BEAM = (1 << bit for bit in range(7))
PLAYER_BIT = 7
"""This bit and the next three: a player who faces north, east, south or west."""
PLAYER = 0b1111 << PLAYER_BIT
FLAG_BITS = PLAYER_BIT + 4

ACTIONS = (
    *("wait", "forward", "right", "back", "left"),
    *("turn left", "turn right", "zap", "clean"),
)
WAIT, FORWARD, RIGHT, BACK, LEFT, TURN_LEFT, TURN_RIGHT, ZAP, CLEAN = range(len(ACTIONS))
COMPASS = ("north", "east", "south", "west")

AHEAD, BEHIND, ASIDE = 9, 1, 5
WINDOW_ROWS, WINDOW_COLUMNS = AHEAD + 1 + BEHIND, 2 * ASIDE + 1
WINDOW = WINDOW_ROWS * WINDOW_COLUMNS
SELF = AHEAD * WINDOW_COLUMNS + ASIDE
BORDER = AHEAD

BEAM_LENGTH = 3
CLEAN_COOLDOWN = 2
NEIGHBOURHOOD = tuple(
    (down, across)
    for down in range(-2, 3)
    for across in range(-2, 3)
    if 0 < down**2 + across**2 <= 2**2
)
THRIVING = 3
"""With this many apples in its neighbourhood, a site regrows at the full rate."""
RECENTLY = 20
"""For how many steps a player who has cleaned counts as cleaning."""

# The columns of a player's row. Those that count down are steps still to wait.
CELL, FACING, AWAY, ZAP_WAIT, CLEAN_WAIT, CLEANING, LAST_ACTION = range(7)
APPLES, APPLE_STEPS, STEPS_AWAY, ZAPS, CLEANED, OVERHARVESTED = range(7, 13)
PLAYER_SIZE = 13

# The columns of an episode's row.
STEP, LAST_STEP, POLLUTED = range(3)
WORLD_SIZE = 3

# What a player knows: its window, the first columns of its own row, and these.
OWN = WINDOW
CLOCK, CLEANERS = OWN + CLEANING, OWN + CLEANING + 1
SIGHT_SIZE = CLEANERS + 1
