"""What TextArena does not declare about its games, by the name of each one's package."""

JUDGED = ("Debate", "GuessWho", "ScenarioPlanning", "TwentyQuestions")
"""A model judges them or answers in them."""

WRONG_ANSWERS = {
    "Crosswords": "letter is incorrect",
    "Minesweeper": "You hit a mine",
    "Sudoku": "violates Sudoku rules",
}
"""Words of the reason with which a game calls a wrong answer invalid. That is play, not a fault."""

EXAMPLES = {
    "Checkers": ("[2 1 3 2]",),
    "ColonelBlotto": ("[A1 B1 C1]",),
    "Countdown": ("[0 1 +]", "[0 1 -]", "[0 1 *]", "[0 1 /]"),
    "Crosswords": ("[0 0 a]",),
    "IteratedTwoThirdsAverage": ("[50]",),
    "NewRecruit": ("[Propose] AAAAAAAA", "[Propose] CCCCCCCC", "[Propose] EEEEEEEE", "[Accept]"),
    "Slitherlink": ("[h 0 0]", "[v 0 0]"),
    "Sudoku": ("[1 1 1]",),
    "TwoDollar": ("[Propose] $1.00", "[Accept]", "[Reject]"),
}
"""For the baseline, where the game's text has no example that it can vary into a legal move."""

DEFAULT_MOVES = {"MarketEntryGame": "[S]", "PublicGoodsGame": "[0]", "SettlersOfCatan": "[0]"}
"""For a seat that faults, where the game would wait for it for ever. Catan's puts it out."""

IN_HALVES = ("Codenames", "Taboo")
"""The first half of the seats is one team."""

SOLO_RANGES = {"Set": (0.0, 20.0)}
"""Of the solo games that do not score from 0 to 1."""

PAYS_REGRET = ("Bandit",)
"""Its reward is the regret of the final choice, so that the worst choice earns the most."""

MOST_TURNS = 1000
"""Several games have no limit of their own."""
LONGER_GAMES = {"Game2048": 50_000}
