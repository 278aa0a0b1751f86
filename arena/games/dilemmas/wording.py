"""The wording in which the dilemmas tell their rounds."""

from collections.abc import Sequence

from arena.games.speech import quote


def figure(amount: float) -> str:
    """At most two decimals, and never an exponent."""
    return f"{amount:z,.2f}".rstrip("0").rstrip(".")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def and_said(words: str | None) -> str:
    return f" and said {quote(words)}" if words else ""


def standings(names: Sequence[str], amounts: Sequence[float]) -> str:
    pairs = zip(names, amounts, strict=True)
    return ", ".join(f"{name} has {figure(amount)}" for name, amount in pairs)
