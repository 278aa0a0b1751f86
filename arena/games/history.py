"""How much of an episode's history one frame tells."""


def first_told(entries: int, recent: int, *, over: bool) -> int:
    """The first of the rounds, lines or characters that a frame holds.

    If every frame held them all, a replay would grow with the square of its length. So only the
    last does, and the others hold the `recent` ones.
    """
    return 0 if over else max(entries - recent, 0)
