"""One decision of a model: the prompt, one re-prompt if needed, and the note that is kept."""

from collections import Counter

import numpy as np

from arena.agents.endpoints.client import Client
from arena.agents.llm import prompt
from arena.agents.llm.parsing import ParsedReply, read_reasoning, read_reply
from arena.agents.llm.protocols import Completion
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Answers, Fault, TextTurn

ATTEMPTS = 2
KEPT_CHARACTERS = 20_000
ECHOED_CHARACTERS = 1_000
"""Of a failed reply, in the re-prompt: all of one that was cut off might overflow the context."""


class Conversation:
    def __init__(self, game: Game, ticket: int, turn: TextTurn, client: Client) -> None:
        self.ticket, self.turn, self._client = ticket, turn, client
        self._question = prompt.ask(turn)
        self.messages: list[Json] = [
            {"role": "user", "content": prompt.full_prompt(game, self._question)}
        ]
        self._attempts: list[Json] = []
        self._interruptions: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()

    def add_interruption(self, completion: Completion) -> None:
        self._interruptions[self._client.excerpt(completion.stop_reason)] += 1

    def may_be_unfinished(self, completion: Completion) -> bool:
        """With neither a stop reason nor an answer, nothing shows that the model had finished."""
        if completion.stop_reason:
            return False
        return self._read(completion).fault in (Fault.EMPTY, Fault.UNPARSABLE)

    def _read(self, completion: Completion) -> ParsedReply:
        turn, excerpt = self.turn, self._client.excerpt
        parsed = read_reply(completion.text, turn, truncated=completion.truncated, excerpt=excerpt)
        if parsed.fault is Fault.EMPTY:
            return read_reasoning(completion.reasoning, turn, excerpt=excerpt) or parsed
        return parsed

    def take_reply(self, completion: Completion) -> Answers | None:
        """The answer; or None, with the re-prompt added to the messages."""
        parsed = self._read(completion)
        reply = self._client.scrub(completion.text)
        attempt: Json = {"reply": _abridged(reply, KEPT_CHARACTERS)}
        if completion.stop_reason:
            attempt["stop_reason"] = completion.stop_reason
        if self._attempts:
            attempt["prompt"] = self.messages[-1]["content"]
        if completion.reasoning:
            reasoning = self._client.scrub(completion.reasoning)
            attempt["reasoning"] = _abridged(reasoning, KEPT_CHARACTERS)
        if None in (completion.input_tokens, completion.output_tokens):
            attempt["tokens_estimated"] = True
        if parsed.fault:
            attempt |= {"fault": parsed.fault.label, "problem": parsed.problem}
        self._attempts.append(attempt)
        if not parsed.fault or len(self._attempts) == ATTEMPTS:
            return self._answers(parsed)
        # Endpoints refuse an empty message, and roles that do not alternate.
        echo = _abridged(reply.strip(), ECHOED_CHARACTERS) or "(no reply)"
        again = prompt.ask_again(self.turn, parsed.fault, parsed.problem)
        self.messages += [
            {"role": "assistant", "content": echo},
            {"role": "user", "content": again},
        ]
        return None

    def note(self) -> Json:
        return {
            "prompt": self._question,
            "prompt_version": prompt.PROMPT_VERSION,
            "attempts": self._attempts,
            "usage": dict(self.usage),
            **({"interruptions": dict(self._interruptions)} if self._interruptions else {}),
        }

    def _answers(self, parsed: ParsedReply) -> Answers:
        note = self.note()
        if parsed.fault:
            note["error"] = parsed.problem
        return Answers(
            np.array([self.ticket]),
            np.array([parsed.action]),
            faults=np.array([parsed.fault], dtype=np.int8) if parsed.fault else None,
            speech={self.ticket: self._client.scrub(parsed.speech)} if parsed.speech else {},
            notes={self.ticket: note},
        )


def _abridged(text: str, limit: int) -> str:
    """Both ends are kept, since the answer comes last."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"
