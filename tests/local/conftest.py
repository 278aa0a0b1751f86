import json

import pytest

from tests.support.endpoint import Endpoint
from tests.support.studies import GAMES, PRICES, at_random


@pytest.fixture
def endpoint():
    with Endpoint(at_random) as endpoint:
        yield endpoint


@pytest.fixture
def study(tmp_path, endpoint):
    def write(games=GAMES, agents=None, **terms):
        agents = agents or {"small": endpoint.spec(**PRICES), "random": "random"}
        top = [
            f"{key} = {json.dumps(value).replace(': ', ' = ')}"
            for key, value in {"games": games, **terms}.items()
        ]
        listed = [f"{json.dumps(name)} = {json.dumps(spec)}" for name, spec in agents.items()]
        (path := tmp_path / "study.toml").write_text("\n".join([*top, "[agents]", *listed]))
        return path

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
