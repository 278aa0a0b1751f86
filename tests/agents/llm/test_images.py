"""The board as an image."""

import base64
import io
from itertools import product

import numpy as np
import pytest
from PIL import Image

from arena.agents.llm.images import CELL, MARGIN, draw_board
from arena.errors import IncompatibleAgent
from arena.games.registry import load_game
from tests.agents.llm.test_asking import APIS, rebuilt, received
from tests.agents.llm.test_prompt import turns_of
from tests.support.endpoint import Endpoint, always
from tests.support.hosted import hosted_record

GAMES = ["tic_tac_toe", "connect_four", "othello", "chess", "harvest", "cleanup"]


@pytest.fixture
def endpoint():
    with Endpoint(always("Pardon?")) as endpoint:
        yield endpoint


@pytest.mark.parametrize("api", APIS)
def test_the_image_is_sent_in_place_of_the_diagram_and_is_rebuilt(endpoint, api):
    spec = endpoint.spec(api=api, view="image", concurrency=1)
    record = hosted_record(spec)
    png = record.notes[0, 0, 0]["image"]
    url, source = f"data:image/png;base64,{png}", {"media_type": "image/png", "data": png}
    text, image = endpoint.requests[0].prompt
    assert (text["type"], image) == {
        "openai": ("text", {"type": "image_url", "image_url": {"url": url}}),
        "responses": ("input_text", {"type": "input_image", "image_url": url, "detail": "auto"}),
        "anthropic": ("text", {"type": "image", "source": {"type": "base64", **source}}),
    }[api]
    assert "Moves so far: none.\nThe image shows what you see.\n\nLegal moves" in text["text"]
    assert len(endpoint.requests) == 4
    assert rebuilt("tic_tac_toe", spec, record) == received(endpoint)


@pytest.mark.parametrize("name", ["babyai(task=goto)", "crafter(steps=2)"])
def test_a_games_own_picture_is_sent_beside_the_words(endpoint, name):
    game, spec = load_game(name), endpoint.spec(view="image", concurrency=1)
    record = hosted_record(spec, game=name)
    turn = game.start(record.episode(0).deal).text(0, 0)
    text, image = endpoint.requests[0].prompt
    assert f"{turn.situation}\nThe image shows what you see." in text["text"]
    png = base64.b64decode(image["image_url"]["url"].partition(",")[2])
    sent = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)
    assert np.abs(sent - turn.picture()).mean() < 4


def test_a_game_without_a_board_is_refused(endpoint):
    with pytest.raises(IncompatibleAgent, match="Leave out view=image"):
        hosted_record(endpoint.spec(view="image"), game="kuhn_poker")


@pytest.mark.slow
def test_a_harness_sends_the_image_with_its_last_message(endpoint, tmp_path):
    (path := tmp_path / "h.py").write_text("messages = lambda turn, memory: turn.situation")
    spec = endpoint.spec(view="image", harness=path, concurrency=1)
    record = hosted_record(spec)
    text, image = endpoint.requests[0].prompt
    assert (text["text"].endswith("what you see."), image["type"]) == (True, "image_url")
    assert rebuilt("tic_tac_toe", spec, record) == received(endpoint)


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_the_board_can_be_read_back_from_the_image(name):
    game = load_game(name)
    turn = [turn for _, turn in turns_of(game, episodes=1) if turn.board][-1]
    assert turn.situation.count(turn.board.text) == 1
    assert "".join(turn.board.cells) in "".join(
        "".join(line.split())[-len(turn.board.cells[0]) :] for line in turn.board.text.split("\n")
    )
    png = base64.b64decode(draw_board(turn.board, game.board_style))
    image, symbols = Image.open(io.BytesIO(png)).convert("RGB"), {}
    for row, column in product(range(len(turn.board.cells)), range(len(turn.board.cells[0]))):
        left, top = MARGIN + column * CELL, MARGIN + row * CELL
        pixels = image.crop((left, top, left + CELL, top + CELL)).tobytes()
        symbols.setdefault(pixels, set()).add(turn.board.cells[row][column])
    assert len(symbols) > 1
    assert all(len(alike) == 1 for alike in symbols.values())
