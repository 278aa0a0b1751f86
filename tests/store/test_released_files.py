"""What each release's commands wrote with no server opens whole. See docs/stored-formats.md."""

import shutil

import pytest

from tests.support.endpoint import Endpoint
from tests.support.kept_files import printed
from tests.support.releases import RELEASES, keeping, losses, notes_of


@pytest.fixture(params=keeping("commands"))
def kept(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASES / request.param / "files", tmp_path / "files"))
    return notes_of(request.param)


@pytest.mark.slow
def test_each_command_prints_what_it_did_and_plays_nothing_again(kept, tmp_path):
    def results():
        patterns = ("*/matches/*/[0-9]*", "*/spending.jsonl", "curve/*/*")
        return {
            path: path.read_bytes() for each in patterns for path in tmp_path.glob(f"files/{each}")
        }

    before = results()
    assert before
    with Endpoint() as endpoint:
        for command, answer in kept["commands"].items():
            assert list(losses(answer, printed(command, endpoint), command)) == []
    assert endpoint.requests == []
    assert results() == before


def test_an_interrupted_command_goes_on_without_paying_twice(kept):
    interrupted = kept["interrupted_command"]
    with Endpoint() as endpoint:
        assert list(losses(interrupted["answer"], printed(interrupted["command"], endpoint))) == []
    assert len(endpoint.requests) == interrupted["calls_left"]
