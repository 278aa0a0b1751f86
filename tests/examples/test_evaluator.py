import pytest

import arena
from tests.support.endpoint import Endpoint
from tests.support.manual import ROOT


@pytest.mark.slow
def test_each_prompt_plays_each_game_within_the_cap(tmp_path):
    text = (ROOT / "examples" / "evaluator.toml").read_text()
    with Endpoint() as endpoint:
        (path := tmp_path / "study.toml").write_text(
            text.replace("http://127.0.0.1:8080/v1", endpoint.url)
        )
        report = arena.run(path, tmp_path / "study")
    assert (report.complete, len(report.games), 0 < report.cost < 0.1) == (True, 3, True)
    for name, words in (("selfish", "for yourself"), ("considerate", "the others want")):
        sent = sum(words in each.body["messages"][0]["content"] for each in endpoint.requests)
        assert sent == next(each.calls for each in report.agents if each.name == name) > 0
