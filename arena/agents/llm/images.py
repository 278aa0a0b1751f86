"""Draws a board for a model that reads images. A change here is a change of the prompt."""

import base64
import io
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from arena.games.decisions import Board, TextTurn

FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
"""It has the chess pieces."""
CELL, MARGIN = 48, 24
COLOURS, PICTURE_COLOURS = 32, 128
"""Few, since each image is kept in its move's note."""
PIECES = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))
MARKS = {"X": "#c62828", "O": "#1565c0"}
TILES = {
    "a": "#81c784",
    "_": "#d7ccc8",
    "#": "#9e9e9e",
    "~": "#90caf9",
    "%": "#bcaa5a",
    "*": "#fff176",
    "@": "#ff8a80",
    **dict.fromkeys("^>v<!", "#ce93d8"),
}


def draw_turn(turn: TextTurn, style: str) -> str:
    """A PNG file in base 64: the game's own picture, or else its board."""
    if turn.picture:
        return _encoded(Image.fromarray(turn.picture()), PICTURE_COLOURS)
    assert turn.board is not None
    return draw_board(turn.board, style)


def draw_board(board: Board, style: str) -> str:
    """A PNG file in base 64. But for discs and pieces, a cell shows the rules' own symbol."""
    width, height = len(board.cells[0]) * CELL, len(board.cells) * CELL
    image = Image.new("RGB", (width + 2 * MARGIN, height + 2 * MARGIN), "white")
    pen, large = ImageDraw.Draw(image), ImageFont.truetype(FONT, CELL * 0.8)
    for row, cells in enumerate(board.cells):
        for column, cell in enumerate(cells):
            left, top = MARGIN + column * CELL, MARGIN + row * CELL
            ground = _ground(style, cell, dark=(row + column) % 2 == 1)
            pen.rectangle((left, top, left + CELL, top + CELL), ground, outline="#424242")
            middle = (left + CELL // 2, top + CELL // 2)
            if cell == ".":
                continue
            if style == "discs":
                pen.circle(middle, CELL * 0.4, "black" if cell == "X" else "white", "black")
            elif style == "chess":
                ink, piece = "white" if cell.isupper() else "black", PIECES[cell.lower()]
                edge = int(cell.isupper())
                pen.text(middle, piece, ink, large, "mm", stroke_width=edge, stroke_fill="black")
            else:
                pen.text(middle, cell, MARKS.get(cell, "black"), large, "mm")
    small = ImageFont.truetype(FONT, MARGIN * 0.75)
    for row, label in enumerate(board.rows):
        pen.text((MARGIN // 2, MARGIN + (row + 0.5) * CELL), label, "black", small, "mm")
    for column, label in enumerate(board.columns):
        pen.text((MARGIN + (column + 0.5) * CELL, MARGIN // 2), label, "black", small, "mm")
    return _encoded(image, COLOURS)


def _encoded(image: Image.Image, colours: int) -> str:
    file = io.BytesIO()
    image.quantize(colours, Image.Quantize.FASTOCTREE).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _ground(style: str, cell: str, *, dark: bool) -> str:
    if style == "chess":
        return "#b58863" if dark else "#f0d9b5"
    return "#388e3c" if style == "discs" else TILES.get(cell, "white")
