"""How numbers are written for people: in the terminal, notebooks, pages, exports and charts."""

import math
from collections.abc import Iterable

Interval = tuple[float, float]

# Anything smaller is a solver's rounding.
_NOISE = 1e-9
_USUAL_DIGITS, _MOST_DIGITS = 3, 6


def number(value: float | None, digits: int | None = None, sign: str = "") -> str:
    """With a column's `digits`, or else with its own, and then it is never rounded to zero."""
    if value is None:
        return ""
    if digits is None:
        digits = digits_for([value])
        if abs(value) > _NOISE and not round(value, digits):
            return f"{value:{sign}.0e}"
    sign = sign if round(value, digits) else ""
    grouping = "," if abs(value) >= 10_000 else ""
    return f"{value:{sign}z{grouping}.{digits}f}"


def signed(value: float | None, digits: int | None = None) -> str:
    return number(value, digits, "+")


def whole(value: float | None) -> str:
    return "" if value is None else f"{value:z,.0f}"


def brief(value: float) -> str:
    """For a sentence: three significant digits, with no zeros after them."""
    return whole(value) if abs(value) >= 99.95 else f"{value:z.3g}"


def percent(share: float | None, digits: int = 0) -> str:
    """A share that is not zero is never shown as zero."""
    if share is None:
        return ""
    least = 10**-digits
    # Without float noise, halves round to even, so that two sides' scores add up to 100.
    value = round(100 * share, 9)
    return f"<{least:g}%" if 0 < value < least else f"{value:.{digits}f}%"


def dollars(amount: float | None) -> str:
    """In cents; or below ten of those, with two digits that tell something."""
    if amount is None:
        return ""
    digits = max(2, 1 - math.floor(math.log10(amount))) if amount > _NOISE else 2
    return f"${amount:,.{digits}f}"


def duration(seconds: float) -> str:
    """Rounded, in the largest unit of which it has about two."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"{round(seconds / size):,} {unit}"
    return f"{max(round(seconds), 1)} s"


def interval(ends: Interval | None, digits: int | None = None) -> str:
    """Such as "-2 to 5": a dash would be read as a minus."""
    if ends is None:
        return ""
    digits = digits_for(ends) if digits is None else digits
    return " to ".join(number(end, digits) for end in ends)


def exploitability(value: float, lower_bound: bool) -> str:
    """Never with a column's digits, since zero claims an equilibrium."""
    return "≥ " * lower_bound + number(value)


def digits_for(values: Iterable[float | None]) -> int:
    """The decimals that suit a column: three significant digits of its largest value, or more."""
    known = [value for value in values if value and abs(value) > _NOISE]
    largest = max(map(abs, known), default=0.5)
    digits = max(2 - math.floor(math.log10(largest)), int(largest < 1000))
    return exact_digits(known, min(digits, _USUAL_DIGITS), min(digits, _MOST_DIGITS))


def exact_digits(values: Iterable[float], least: int = 0, most: int = 12) -> int:
    """The fewest decimals that leave out only zeros, of the `most` that could be written."""
    rounded = [round(float(value), most) for value in values]
    enough = (n for n in range(least, most) if all(round(each, n) == each for each in rounded))
    return next(enough, most)


def typeset(text: str) -> str:
    """With a true minus sign, for pages and charts. Terminals and files may not carry one."""
    return text.replace("-", "−")
