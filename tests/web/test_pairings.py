from types import SimpleNamespace

from arena.api.pages.tournaments import bracket, results_by_entrant
from arena.services.tournaments.read import Pairing
from arena.store.shapes import NameTag


def test_a_match_that_one_side_could_not_play_is_the_others_walkover():
    names = ["ash", "birch", "cedar"]
    decided = {"round": 1, "scenario": None, "decided": True, "score": None}
    tournament = SimpleNamespace(
        agents=[NameTag(id=name, name=name) for name in names],
        guests=[],
        pairings=[
            Pairing(first="ash", second=None, match_id=None, **decided),
            Pairing(first="birch", second="cedar", match_id="failed", failed=["birch"], **decided),
        ],
    )
    results = results_by_entrant(tournament)
    assert [results[name][0].verdict for name in names] == ["bye", "unplayed", "walkover"]
    assert bracket(tournament) == [[results["ash"], results["birch"] + results["cedar"]], [[]]]
