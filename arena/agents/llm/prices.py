"""What a model's tokens cost, in dollars: as given, or from the list in `genai-prices`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

HOSTED_ONLY = ("gpt-3", "gpt-4", "gpt-5", "o1", "o3", "o4", "claude-", "gemini-", "grok-")
"""Nobody else runs these, so any gateway passes their makers' prices on. Others may be free."""
SAMPLE_TOKENS = 10_000


class Tokens(NamedTuple):
    sent: int
    """With those that were read from the provider's cache, or written to it."""
    received: int
    cache_read: int = 0
    cache_written: int = 0


@dataclass(frozen=True)
class Price:
    of: Callable[[Tokens], float]
    source: str

    @property
    def dearest_token(self) -> float:
        count = SAMPLE_TOKENS
        kinds = (
            Tokens(count, 0),
            Tokens(0, count),
            Tokens(count, 0, count),
            Tokens(count, 0, 0, count),
        )
        return max(map(self.of, kinds)) / count


def given_price(sent: float, received: float, cached: float | None) -> Price:
    """Each is per million tokens."""
    saved = 0.0 if cached is None else sent - cached

    def of(used: Tokens) -> float:
        return (used.sent * sent - used.cache_read * saved + used.received * received) / 1e6

    return Price(of, "as given")


@lru_cache(maxsize=256)
def listed_price(model: str, url: str) -> Price | None:
    from genai_prices import Usage, __version__, calc_price

    for address in (url, None) if model.lower().startswith(HOSTED_ONLY) else (url,):
        with suppress(LookupError):
            found = calc_price(Usage(), model, provider_api_url=address)
            break
    else:
        return None

    def of(used: Tokens) -> float:
        usage = Usage(
            input_tokens=used.sent,
            output_tokens=used.received,
            cache_read_tokens=used.cache_read,
            cache_write_tokens=used.cache_written,
        )
        return float(calc_price(usage, model, provider_api_url=address).total_price)

    return Price(of, f"{found.model.id} at {found.provider.name}, by genai-prices {__version__}")
