"""What the tests of studies and kept folders share."""

import json
import random

from tests.support.endpoint import INPUT_TOKENS, OUTPUT_TOKENS

PRICES = {"input_price": 100, "output_price": 400}
CALL = (INPUT_TOKENS * 100 + OUTPUT_TOKENS * 400) / 1e6
GAMES = ["tic_tac_toe", "kuhn_poker"]


def at_random(request):
    return json.dumps({"move": random.Random(request.prompt).choice(request.legal)})


def results(report):
    return report.model_dump(
        include={"complete", "episodes", "overall", "bradley_terry", "games", "gaps"}
    )
