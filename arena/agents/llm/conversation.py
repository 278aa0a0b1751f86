"""One decision of a model: the prompt, one re-prompt if needed, and the note that is kept."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arena.agents.base import AgentFault
from arena.agents.endpoints.client import Client
from arena.agents.llm import prompt
from arena.agents.llm.harness import Harness, Occasion
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.parsing import (
    CUT_OFF,
    EMPTY,
    ParsedReply,
    read_object,
    read_reasoning,
    read_reply,
    without_thinking,
)
from arena.agents.llm.protocols import Completion
from arena.agents.time_bank import TIME_LEFT
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault, TextTurn

ATTEMPTS = 2
HARNESS_FAULTS = (Fault.CRASH, Fault.TIMEOUT)
"""The model is not asked again after these: its reply was not to blame."""
KEPT_CHARACTERS = 20_000
ECHOED_CHARACTERS = 1_000
"""Of a failed reply, in the re-prompt: all of one that was cut off might overflow the context."""


class Setting(NamedTuple):
    """What all of an agent's conversations in one game share."""

    game: Game
    options: LlmOptions
    client: Client
    harness: Harness | None

    @property
    def style(self) -> prompt.Style:
        listed = self.options.legal_moves and not self.game.free_text
        return prompt.Style(
            tool=self.options.answer == "tool",
            notation=None if listed else self.game.move_notation or "",
            own_form=self.harness is not None and self.harness.reads,
        )


class Conversation:
    def __init__(self, setting: Setting, decisions: Decisions, row: int) -> None:
        game, options, self._client, self._harness = setting
        self.ticket, self._style = int(decisions.tickets[row]), setting.style
        self.turn: TextTurn = decisions.observations[row]
        board = self.turn.board if options.view == "image" else None
        picture = self.turn.picture if options.view == "image" else None
        if board:
            situation = self.turn.situation.replace(board.text, prompt.SEE_IMAGE)
            self.turn = replace(self.turn, situation=situation)
        elif picture:
            self.turn = replace(self.turn, situation=f"{self.turn.situation}\n{prompt.SEE_IMAGE}")
        question = prompt.ask(self.turn, self._style)
        whole = prompt.full_prompt(game, question)
        self.messages: list[Json] = [{"role": "user", "content": whole}]
        self._asked: Json = {"prompt": question}
        self.schema: Json | None = None
        self.requests: list[Json] = []
        self._attempts: list[Json] = []
        self._interruptions: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()
        self.crash: Answers | None = None
        """The fault, if the harness gave no messages."""
        if options.sends_schema:
            moves = list(self.turn.moves.values()) if self._style.notation is None else None
            self._asked["schema"] = {"moves": moves, "speech_limit": self.turn.speech_limit}
            self.schema = prompt.answer_schema(moves, self.turn.speech_limit)
        if self._harness:
            self._memory = decisions.last_notes.get(self.ticket, {}).get("memory", "{}")
            self._occasion = Occasion.of(game, decisions, row, self.turn, whole, options.time_bank)
            if self._harness.builds:
                self._build(self._harness)
        if game.board_style and (board or picture):
            from arena.agents.llm.images import draw_turn

            image = self._asked["image"] = draw_turn(self.turn, game.board_style)
            self.messages[-1] = self.messages[-1] | {"image": image}

    def _build(self, harness: Harness) -> None:
        del self._asked["prompt"]
        try:
            built, self._memory = harness.messages(self._occasion, self._memory)
        except AgentFault as failure:
            self.crash = self._answers(self._crashed(failure))
            return
        self.messages = [each | {"content": self._client.scrub(each["content"])} for each in built]
        self._asked["messages"] = list(self.messages)

    def _crashed(self, failure: AgentFault) -> ParsedReply:
        return ParsedReply(fault=failure.fault, problem=self._client.excerpt(str(failure)))

    def add_interruption(self, completion: Completion) -> None:
        self._interruptions[self._client.excerpt(completion.stop_reason)] += 1

    def may_be_unfinished(self, completion: Completion) -> bool:
        """With neither a stop reason nor an answer, nothing shows that the model had finished."""
        if completion.stop_reason:
            return False
        return self._read(completion)[0].fault in (Fault.EMPTY, Fault.UNPARSABLE)

    def _read(self, completion: Completion) -> tuple[ParsedReply, str | None]:
        """With the memory that a harness would keep, if this reply is played."""
        turn, excerpt = self.turn, self._client.excerpt
        if self._harness and self._harness.reads:
            return self._read_by(self._harness, completion)
        parsed = read_reply(completion.text, turn, truncated=completion.truncated, excerpt=excerpt)
        if parsed.fault is Fault.EMPTY:
            parsed = read_reasoning(completion.reasoning, turn, excerpt=excerpt) or parsed
        return parsed, None

    def _read_by(self, harness: Harness, completion: Completion) -> tuple[ParsedReply, str | None]:
        reply = without_thinking(self._client.scrub(completion.text))
        if completion.truncated or not reply:
            return CUT_OFF if completion.truncated else EMPTY, None
        try:
            answer, memory = harness.read(reply, self._occasion, self._memory)
        except AgentFault as failure:
            return self._crashed(failure), None
        if answer is None:
            return ParsedReply(fault=Fault.UNPARSABLE, problem=prompt.NO_MOVE_FOUND), None
        return read_object(answer, self.turn, self._client.excerpt), memory

    def take_reply(self, completion: Completion) -> Answers | None:
        """The answer; or None, with the re-prompt added to the messages."""
        parsed, memory = self._read(completion)
        if memory and not parsed.fault:
            self._memory = memory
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
        if not parsed.fault or parsed.fault in HARNESS_FAULTS or len(self._attempts) == ATTEMPTS:
            return self._answers(parsed)
        # Endpoints refuse an empty message, and roles that do not alternate. A call is echoed as
        # text too: as a call, several providers take it back only with its signed reasoning.
        echo = _abridged(reply.strip(), ECHOED_CHARACTERS) or "(no reply)"
        again = prompt.ask_again(self.turn, parsed.fault, parsed.problem, self._style)
        self._asked["reprompt"] = {"echo": echo, "prompt": again}
        self.messages += [
            {"role": "assistant", "content": echo},
            {"role": "user", "content": again},
        ]
        return None

    def note(self) -> Json:
        balance = self._occasion.balance if self._harness else None
        return {
            **self._asked,
            "prompt_version": prompt.PROMPT_VERSION,
            "attempts": self._attempts,
            "requests": self.requests,
            "usage": dict(self.usage),
            **({"memory": self._memory} if self._harness else {}),
            **({TIME_LEFT: balance.left} if balance else {}),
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
