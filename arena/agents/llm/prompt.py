"""Every word that Arena says to a model. Changing one changes ratings: raise the version."""

import json

from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Fault, TextTurn

PROMPT_VERSION = 1


def prompt_version(game: Game) -> str:
    """The rules and the situation are the game's words, so its version counts too."""
    return f"{game.key}/prompt-v{PROMPT_VERSION}"


def is_current(version: str) -> bool:
    """Whether what `prompt_version` once gave still names Arena's own wording."""
    return version.endswith(f"/prompt-v{PROMPT_VERSION}")


def full_prompt(game: Game, question: str) -> str:
    """The rules come first and never vary: providers cache them, and notes leave them out."""
    return f"You are playing {game.title}.\n\nRules: {game.rules}\n\n{question}"


def ask(turn: TextTurn) -> str:
    return f"{turn.situation}\n\n{_instructions(turn)}"


def ask_again(turn: TextTurn, fault: Fault, problem: str) -> str:
    advice = " Think less, and answer at once." if fault is Fault.TRUNCATED else ""
    return f"{problem}{advice} This is your last try.\n\n{_instructions(turn)}"


def answer_schema(turn: TextTurn) -> Json:
    fields: Json = {"move": {"type": "string", "enum": list(turn.moves.values())}}
    if turn.speech_limit:
        fields["say"] = {"type": "string", "maxLength": turn.speech_limit}
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _instructions(turn: TextTurn) -> str:
    moves = json.dumps(list(turn.moves.values()), ensure_ascii=False)
    shape, speech = '{"move": "<move>"}', ""
    if turn.speech_limit:
        shape = '{"move": "<move>", "say": "<message>"}'
        speech = (
            " <message> is what you say to the other players, in at most "
            f"{turn.speech_limit} characters; it may be empty."
        )
    return (
        f"Legal moves: {moves}\n\nEnd your reply with the JSON object {shape}, where <move> is "
        f"one of the legal moves, written exactly as listed.{speech}"
    )
