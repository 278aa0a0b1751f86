"""Reads the move out of a reply. A move is never guessed from prose."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from arena.games.arrays import Json
from arena.games.decisions import Fault, TextTurn
from arena.games.free_text import check_move

THINKING = r"(?:think|thinking|thought|reasoning)"
LANDMARK = re.compile(
    rf'(?P<object>\{{\s*")|(?P<opening><{THINKING}>|\[THINK\])'
    rf"|(?P<closing></{THINKING}>|\[/THINK\])",
    re.IGNORECASE,
)
BEGUN_ANSWER = re.compile(r'\{\s*"move"', re.IGNORECASE)
FENCED = re.compile(r"```(?:[\w-]*[ \t]*\r?\n)?(.*)```|`(.*)`", re.DOTALL)
BRACKETED = re.compile(r"\[[^\[\]\n]+\]")
# Each costs a pass over the rest of the reply, so a hostile one could otherwise take hours.
MOST_FALSE_STARTS = 500

_decoder = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ParsedReply:
    action: int = 0
    speech: str = ""
    """Or the move itself, where that is free text."""
    fault: Fault | None = None
    problem: str = ""
    """What was wrong, in words for the model and for the replay."""


CUT_OFF = ParsedReply(
    fault=Fault.TRUNCATED, problem="The reply reached the token limit before its final answer."
)
EMPTY = ParsedReply(fault=Fault.EMPTY, problem="The reply was empty.")


def read_reply(
    reply: str, turn: TextTurn, *, truncated: bool = False, excerpt: Callable[[str], str] = str
) -> ParsedReply:
    """The last JSON object with a `move` field, or a reply that is exactly one legal move.

    `excerpt` makes the model's own words fit to quote.
    """
    spoken, answer, rest = _scan(reply)
    # In a reply that was cut off, an object with more text after it may be only a draft.
    if truncated and (answer is None or rest.strip().strip("`")):
        return CUT_OFF
    if answer is not None:
        return read_object(answer, turn, excerpt)
    if not spoken:
        return EMPTY
    if bare := _bare_reply(spoken, turn, excerpt):
        return bare
    problem = 'The reply held no JSON object with a "move" field.'
    return ParsedReply(fault=Fault.UNPARSABLE, problem=problem)


def read_reasoning(
    reasoning: str, turn: TextTurn, *, excerpt: Callable[[str], str] = str
) -> ParsedReply | None:
    """The answer with which it ends, if any: vLLM can file a whole reply as reasoning."""
    spoken, answer, rest = _scan(reasoning)
    if answer is not None:
        return None if rest.strip().strip("`") else read_object(answer, turn, excerpt)
    return _bare_reply(spoken, turn, excerpt) if spoken else None


def without_thinking(reply: str) -> str:
    return _scan(reply)[0]


def _scan(reply: str) -> tuple[str, Json | None, str]:
    """The text outside thinking tags, the last answer in it, and all that follows that answer.

    One pass finds both, so that a tag quoted inside an answer's speech is only speech.
    """
    spoken: list[str] = []
    answer: Json | None = None
    position = start = answer_end = false_starts = 0
    thinking = False
    while landmark := LANDMARK.search(reply, position):
        position = landmark.end()
        if landmark["closing"]:
            # Some chat templates write the opening tag themselves.
            if not thinking:
                spoken, answer = [], None
            thinking, start = False, position
        elif thinking:
            continue
        elif landmark["opening"]:
            spoken.append(reply[start : landmark.start()])
            thinking = True
        elif found := _answer_at(reply, landmark.start()):
            answer, answer_end = found
            position = answer_end
        elif (false_starts := false_starts + 1) > MOST_FALSE_STARTS:
            return reply, None, ""
        elif BEGUN_ANSWER.match(reply, landmark.start()):
            # A malformed answer still takes back the one before it.
            answer = None
    if not thinking:
        spoken.append(reply[start:])
    return " ".join(spoken).strip(), answer, reply[answer_end:]


def _answer_at(reply: str, start: int) -> tuple[Json, int] | None:
    try:
        fields, end = _decoder.raw_decode(reply, start)
    except (ValueError, RecursionError):
        return None
    fields = {name.lower(): value for name, value in fields.items()}
    return (fields, end) if "move" in fields else None


def read_object(answer: Json, turn: TextTurn, excerpt: Callable[[str], str]) -> ParsedReply:
    move, speech = answer["move"], answer.get("say")
    if type(move) not in (str, int, float):
        problem = 'The "move" field did not name one move.'
        return ParsedReply(fault=Fault.UNPARSABLE, problem=problem)
    if turn.move_limit:
        text, fault, problem = check_move(str(move), turn.move_limit, turn.objection)
        return ParsedReply(0, text, fault, excerpt(problem))
    action = turn.find(str(move))
    if action is None:
        problem = f'"{excerpt(str(move))}" is not a legal move.'
        return ParsedReply(fault=Fault.ILLEGAL, problem=problem)
    return ParsedReply(action, speech if turn.speech_limit and isinstance(speech, str) else "")


def _bare_reply(spoken: str, turn: TextTurn, excerpt: Callable[[str], str]) -> ParsedReply | None:
    """Of free text, only a lone pair of brackets is sure to hold none of the model's reasoning."""
    if turn.move_limit:
        return read_object({"move": spoken}, turn, excerpt) if BRACKETED.fullmatch(spoken) else None
    action = _bare_move(spoken, turn)
    return None if action is None else ParsedReply(action)


def _bare_move(spoken: str, turn: TextTurn) -> int | None:
    if (action := turn.find(spoken)) is not None:
        return action
    if fenced := FENCED.fullmatch(spoken):
        spoken = (fenced[1] or fenced[2] or "").strip()
    # The prompt lists each move as a JSON string.
    if spoken.startswith('"'):
        try:
            spoken = json.loads(spoken)
        except ValueError:
            return None
    return turn.find(spoken)
