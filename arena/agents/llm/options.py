"""The options of an LLM agent."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import httpx2
from pydantic import Field, field_validator, model_validator

from arena.agents.endpoints.options import (
    EndpointOptions,
    parse_endpoint_options,
    parse_url,
    public_url,
)
from arena.agents.hosting import Account, Hosting
from arena.agents.llm.prices import Price, given_price, listed_price
from arena.agents.spec import AgentSpec
from arena.agents.time_bank import checked_bank
from arena.errors import BadInput

PUBLIC_URLS = {
    "openai": "https://api.openai.com/v1",
    "responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
}
RESERVED_FIELDS = ("model", "messages", "input", "stream")
LONGEST_NAME = 300
LONGEST_SYSTEM_PROMPT = 100_000
LONGEST_HARNESS = 100_000
LARGEST_BUDGET = 10**15
# These say how an endpoint is reached and paid for. Any other would change how it plays.
OPERATIONAL_OPTIONS = (
    "api_key",
    "base_url",
    "budget_calls",
    "budget_tokens",
    "budget_usd",
    "cached_input_price",
    "concurrency",
    "input_price",
    "ladder_calls",
    "output_price",
    "proxy",
    "retry_seconds",
    "timeout",
)


class LlmOptions(EndpointOptions):
    local_only: ClassVar[Mapping[str, str]] = {
        **EndpointOptions.local_only,
        "system_file": "Give the prompt itself as system.",
        "harness": "Give the code itself as harness_code.",
    }

    api: Literal["openai", "responses", "anthropic"] = Field(
        "openai", description="The endpoint's protocol."
    )
    base_url: str | None = Field(None, repr=False, description="By default, the provider's own.")
    system: str | None = Field(
        None, max_length=LONGEST_SYSTEM_PROMPT, repr=False, description="A system prompt."
    )
    system_file: Path | None = Field(None, description="A file that holds the system prompt.")
    temperature: float | None = Field(None, ge=0, le=100, description="Sent only if set.")
    max_tokens: int | None = Field(None, ge=1, le=10**7, description="The limit for one reply.")
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = Field(
        None, description="What an OpenAI-compatible endpoint calls that limit."
    )
    reasoning_effort: str | None = Field(
        None, pattern=r"^[a-z_]{1,20}$", description="Such as low, medium or high."
    )
    json_schema: bool = Field(False, description="Send a JSON schema that lists the legal moves.")
    answer: Literal["text", "tool"] = Field("text", description="How the move is asked for.")
    view: Literal["text", "image"] = Field("text", description="How the board is shown.")
    legal_moves: bool = Field(True, description="Whether the model is told the legal moves.")
    harness: Path | None = Field(None, description="Python that builds prompts and reads replies.")
    harness_code: str | None = Field(
        None, min_length=1, max_length=LONGEST_HARNESS, repr=False, description="That code itself."
    )
    time_bank: float | None = Field(None, gt=0, description="The harness's seconds in an episode.")
    extra_body: dict[str, Any] = Field({}, repr=False, description="More fields for each request.")
    timeout: float = Field(600, gt=0, le=3600, description="Seconds for one whole reply.")
    retry_seconds: float = Field(60, ge=0, le=3600, description="How long trouble is retried.")
    concurrency: int = Field(32, ge=1, le=256, description="Calls in flight to the endpoint.")
    budget_calls: int = Field(
        10_000, ge=0, le=LARGEST_BUDGET, description="It pauses after this many calls in all."
    )
    budget_tokens: int = Field(
        10_000_000, ge=0, le=LARGEST_BUDGET, description="It pauses after this many tokens in all."
    )
    budget_usd: float | None = Field(None, ge=0, description="It pauses after this many dollars.")
    ladder_calls: int = Field(
        0, ge=0, le=LARGEST_BUDGET, description="What a ladder may spend once it is rated there."
    )
    input_price: float | None = Field(None, ge=0, le=1e9, description="Per million input tokens.")
    output_price: float | None = Field(None, ge=0, le=1e9, description="Per million output tokens.")
    cached_input_price: float | None = Field(
        None, ge=0, le=1e9, description="Per million input tokens that were cached."
    )

    @field_validator("extra_body", mode="before")
    @classmethod
    def _read_object(cls, value: object) -> object:
        try:
            fields = json.loads(value) if isinstance(value, str) else value
            json.dumps(fields, allow_nan=False)
        except (ValueError, TypeError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise ValueError('Give a JSON object, such as {"top_p": 0.9}')
        if taken := [name for name in RESERVED_FIELDS if name in fields]:
            raise ValueError(f"Arena sets {taken[0]!r} itself")
        return fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.system and self.system_file:
            raise ValueError("give either system or system_file, not both")
        if self.harness and self.harness_code:
            raise ValueError("give either harness or harness_code, not both")
        if self.time_bank and not (self.harness or self.harness_code):
            raise ValueError("time_bank is for a harness: a provider's time is never counted")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        if self.cached_input_price is not None and self.input_price is None:
            raise ValueError("give input_price and output_price with cached_input_price")
        if not (self.base_url or self.key_env or self.api_key):
            raise ValueError(
                "name the endpoint, such as base_url=http://127.0.0.1:8080/v1, or give a key "
                f"(key_env or api_key) for {PUBLIC_URLS[self.api]}"
            )
        return self

    @property
    def url(self) -> httpx2.URL:
        return parse_url(self.base_url or PUBLIC_URLS[self.api], example="http://127.0.0.1:8080/v1")

    @property
    def sends_schema(self) -> bool:
        return self.json_schema or self.answer == "tool"

    def harness_source(self) -> str | None:
        if self.harness is None:
            return self.harness_code
        return _read_text("harness", self.harness, LONGEST_HARNESS)

    def system_prompt(self) -> str | None:
        if self.system_file is None:
            return self.system
        return _read_text("system_file", self.system_file, LONGEST_SYSTEM_PROMPT)

    def price(self, model: str) -> Price | None:
        if self.input_price is None or self.output_price is None:
            return listed_price(model, public_url(self.url))
        return given_price(self.input_price, self.output_price, self.cached_input_price)

    def required_price(self, model: str) -> Price:
        if (price := self.price(model)) is None:
            raise BadInput(
                f"budget_usd needs the price of {model}, which is not known at that endpoint. Give "
                "input_price and output_price, in dollars per million tokens; 0 if it is free."
            )
        return price

    def budgets(self, model: str) -> Account:
        price, dollars = self.price(model), math.inf if self.budget_usd is None else self.budget_usd
        return Account(
            self.budget_calls, self.budget_tokens, dollars, price.dearest_token if price else 0.0
        )


def _read_text(option: str, path: Path, longest: int) -> str:
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(longest + 1)
    except (OSError, ValueError, RuntimeError):
        text = None
    if text is None or len(text) > longest:
        raise BadInput(
            f"{option} {str(path)!r} cannot be used. Name a UTF-8 text file of at most "
            f"{longest:,} characters."
        )
    return text


def validate_llm(spec: AgentSpec, hosting: Hosting) -> LlmOptions:
    """Raise `BadInput` for whatever is wrong that shows without connecting."""
    if not (spec.source.strip() and spec.source.isprintable() and len(spec.source) <= LONGEST_NAME):
        raise BadInput(
            "That is not the name of a model. Write llm:MODEL, as the endpoint names it."
        )
    options = parse_endpoint_options(LlmOptions, spec.options, hosting, subject=spec.source)
    checked_bank(options.time_bank, spec.source, limited=hosting.isolated)
    # Each raises if it cannot be used.
    _ = options.url, options.system_prompt(), options.harness_source()
    if options.budget_usd is not None:
        options.required_price(spec.source)
    return options
