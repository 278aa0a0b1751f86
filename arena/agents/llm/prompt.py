"""Every word that Arena says to a model. Changing one changes ratings: raise the version."""

import json
from dataclasses import dataclass

from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Fault, TextTurn

PROMPT_VERSION = 1
TOOL_NAME, TOOL_DESCRIPTION = "play_move", "Play your move in the game."
SEE_IMAGE = "The image shows what you see."
NO_MOVE_FOUND = "The reply held no move."


@dataclass(frozen=True)
class Style:
    """How the move is asked for."""

    tool: bool = False
    notation: str | None = None
    """If given, it stands in place of the legal moves."""
    own_form: bool = False
    """A harness reads the reply, so Arena does not know what form it should have."""


PLAIN = Style()


def prompt_version(game: Game) -> str:
    """The rules and the situation are the game's words, so its version counts too."""
    return f"{game.key}/prompt-v{PROMPT_VERSION}"


def is_current(version: str) -> bool:
    """Whether what `prompt_version` once gave still names Arena's own wording."""
    return version.endswith(f"/prompt-v{PROMPT_VERSION}")


def full_prompt(game: Game, question: str) -> str:
    """The rules come first and never vary: providers cache them, and notes leave them out."""
    return f"You are playing {game.title}.\n\nRules: {game.rules}\n\n{question}"


def ask(turn: TextTurn, style: Style = PLAIN) -> str:
    return f"{turn.situation}\n\n{_moves(turn, style)}{_form(turn, style)}"


def ask_again(turn: TextTurn, fault: Fault, problem: str, style: Style = PLAIN) -> str:
    advice = " Think less, and answer at once." if fault is Fault.TRUNCATED else ""
    form = "Answer in the form that was asked for." if style.own_form else _form(turn, style)
    return f"{problem}{advice} This is your last try.\n\n{_moves(turn, style)}{form}"


def answer_schema(moves: list[str] | None, speech_limit: int = 0) -> Json:
    """Without `moves`, any text will do."""
    fields: Json = {"move": {"type": "string", **({"enum": moves} if moves else {})}}
    if speech_limit:
        fields["say"] = {"type": "string", "maxLength": speech_limit}
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _moves(turn: TextTurn, style: Style) -> str:
    if style.notation is None:
        return f"Legal moves: {json.dumps(list(turn.moves.values()), ensure_ascii=False)}\n\n"
    return f"{style.notation}\n\n" if style.notation else ""


def _form(turn: TextTurn, style: Style) -> str:
    shape, speech = '{"move": "<move>"}', ""
    if turn.speech_limit:
        shape = '{"move": "<move>", "say": "<message>"}'
        speech = (
            " <message> is what you say to the other players, in at most "
            f"{turn.speech_limit} characters; it may be empty."
        )
    how = "End your reply with the JSON object"
    if style.tool:
        how = f"Answer by calling the tool {TOOL_NAME} once, with the arguments"
    move = "one of the legal moves, written exactly as listed"
    if style.notation is not None:
        move = "a legal move, written as described above"
    if turn.move_limit:
        move = (
            "the exact text that you submit to the game, written as it asks, in at most "
            f"{turn.move_limit} characters. Other players may read it, and they see nothing "
            "else of your reply"
        )
    return f"{how} {shape}, where <move> is {move}.{speech}"
