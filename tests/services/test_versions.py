import json
import re

import pytest

from tests.support import checkpoints
from tests.support.endpoint import Endpoint, always, refusal
from tests.support.pages import Visitor
from tests.support.timing import steady_ladder


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return checkpoints.connect_four_onnx(tmp_path_factory.mktemp("versions") / "policy.onnx")


def test_a_chosen_version_stands_until_a_new_one_is_admitted(arena, policy):
    first, second = (arena.admitted(arena.upload(policy))["id"] for _ in range(2))

    def standing():
        arena.work()
        return arena.board("connect_four")["policy"]["agent_id"]

    assert standing() == second
    arena.member("ada").patch(f"/agents/{first}", 403, chosen=True)
    arena.patch(f"/agents/{first}", status="retired")
    assert arena.patch(f"/agents/{first}", chosen=True)["status"] == "active"
    assert standing() == first
    third = arena.upload(policy)["id"]
    arena.patch(f"/agents/{third}", 409, chosen=True)
    assert standing() == third


def test_an_old_version_moves_with_the_boards_scale(arena, policy):
    first = arena.admitted(arena.upload(policy))["id"]
    arena.played("connect_four", first, "house/random", episodes=20)
    frozen = arena.board("connect_four")["policy"]["elo"]
    second = arena.admitted(arena.upload(policy))["id"]
    arena.played("connect_four", second, "house/random", episodes=2000)
    arena.played("connect_four", second, first, episodes=2000)
    new, old = Visitor(arena).get(f"/agents/{second}").one(id="versions").rows
    row = arena.board("connect_four")["policy"]
    assert new[1:3] == [f"{row['elo']:.0f}", "{:.0f} to {:.0f}".format(*row["elo_interval"])]
    low, high = map(float, old[2].split(" to "))
    assert high - low < 60
    assert float(old[1]) == pytest.approx(row["elo"], abs=30)
    assert old[1] != f"{frozen:.0f}"


def test_in_poker_versions_have_the_nash_average_that_the_board_ranks_by(arena, tmp_path):
    def version(bet):
        states = [card + moves for card in "012" for moves in ("", "p", "b", "pb")]
        (path := tmp_path / "table.json").write_text(
            json.dumps({state: {"0": 1 - bet, "1": bet} for state in states})
        )
        agent = arena.admitted(arena.upload(path, game="kuhn_poker"))["id"]
        for house in ("house/cfr", "house/random"):
            arena.played("kuhn_poker", agent, house, episodes=2000)
        return agent, arena.board("kuhn_poker")["table"]

    arena.played("kuhn_poker", "house/cfr", "house/random", episodes=2000)
    (_, before), (second, row) = version(0.0), version(1.0)
    card = Visitor(arena).get(f"/agents/{second}").one(id="versions")
    assert "Nash average" in card.text
    assert "Elo" not in card.text
    shown = [float(cells[1].replace("−", "-")) for cells in card.rows]
    assert shown == pytest.approx([row["nash"], before["nash"]], abs=0.006)


@pytest.mark.slow
def test_the_last_of_new_versions_is_compared_once_unasked(make_arena, policy, monkeypatch):
    steady_ladder(monkeypatch, 1e-3)
    monkeypatch.setattr("arena.services.ladders.versions.UNASKED_SECONDS", 1e9)
    arena = make_arena(ladder=True, ladder_elo_margin=300, max_member_episodes=512)
    ids = [arena.upload(policy)["id"] for _ in range(3)]
    arena.work()
    [match] = arena.get("/matches", origin="comparison")["items"]
    assert [tag["id"] for tag in match["agents"]] == [ids[2], ids[1]]
    assert (match["status"], match["rated"], match["episodes"]) == ("finished", False, 512)
    assert " Elo (" in Visitor(arena).get(f"/agents/{ids[2]}").one(data_comparison=True).text


def test_members_whose_files_have_one_name_each_get_their_own(arena, policy):
    ada, bob = arena.member("ada"), arena.member("bob")
    uploads = [member.upload(policy) for member in (ada, bob, arena.member("cy"), bob)]
    named = [(each["name"], each["version"]) for each in uploads]
    assert named == [("policy", 1), ("policy (2)", 1), ("policy (3)", 1), ("policy (2)", 2)]
    arena.played("connect_four", arena.admitted(uploads[3])["id"], "house/random", episodes=2)
    arena.call("DELETE", f"/users/{bob.get('/account')['id']}", 204)
    arena.work()
    shown = [arena.get("/agents"), arena.get("/matches"), arena.board("connect_four")]
    assert "policy (2)" in json.dumps(shown)
    assert "bob" not in re.findall(r"\w+", json.dumps(shown))


def test_a_stored_key_serves_only_its_owner_at_its_address(make_arena):
    arena = make_arena(allowed_endpoints="127.0.0.1")
    ada = arena.member("ada")
    with Endpoint() as endpoint, Endpoint() as elsewhere:
        first = arena.admitted(ada.register("llm:m", base_url=endpoint.url, api_key="sk-ada"))["id"]
        arena.patch(f"/agents/{first}", 422, source="llm:other")
        owner, admin = Visitor(arena, ada), Visitor(arena)
        Visitor(arena, arena.member("bob")).get(f"/agents/new?like={first}", 403)

        def form(visitor):
            return visitor.get(f"/agents/new?like={first}").one("form", action="/agents/new")

        def has_key(page):
            return arena.get(page["path"])["has_key"]

        assert has_key(owner.submit(form(owner)))
        assert not has_key(admin.submit(form(admin), name="borrowed"))
        moved = {"option.base_url": elsewhere.url}
        owner.submit(form(owner), 422, **moved)
        assert not has_key(owner.submit(form(owner), no_key="true", **moved))
        arena.work()
        assert not any("authorization" in request.headers for request in elsewhere.requests)

        elsewhere.behaviour = always(refusal(401))
        connection = owner.get(f"/agents/{first}").one(id="connection").one("form")
        assert "Nothing was changed" in owner.submit(connection, 422, api_key="sk-x", **moved).text
        assert ada.get(f"/agents/{first}")["options"] == {"base_url": endpoint.url}


@pytest.mark.parametrize(
    ("episodes", "ending"),
    [(2, "2–0, in too few different games to be sure."), (10, "10–0.")],
)
def test_a_clean_sweep_is_doubted_only_when_it_is_short(arena, episodes, ending):
    match = arena.played("connect_four", "house/mcts", "house/random", episodes=episodes, seed=1)
    assert match["ending"] == f"mcts beat random {ending}"
