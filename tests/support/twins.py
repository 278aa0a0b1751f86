"""Checks that secrets stay secret, by comparing episodes that differ in one of them."""

import numpy as np

from arena.games.adapters.openspiel.game import OpenSpielGame
from arena.games.catalog.impostor.episode import FIRST_TARGET, REPORT
from arena.games.contract import CHANCE, ONLY, blank_actions
from arena.games.keys import derive, root_key
from arena.games.registry import is_adapted
from arena.games.sampling import sample, sample_continuous
from arena.games.spaces import TEXT_VIEW
from tests.support.free_text import textarena_twin
from tests.support.jax_games import smax_secrets_kept
from tests.support.pokemon import pokemon_secrets_kept

EVENTS_INSPECTED = 60
MOST_DEALS = 20_000


def look(game, batch, seat, episode=0):
    """All that a seat can be shown, in a form that compares."""
    episodes, seats = np.array([episode]), np.array([seat])
    house_views = [
        house.view
        for house in game.house_agents().values()
        if house.roles is None or game.roles[seat].name in house.roles
    ]
    views = {*game.roles[seat].views, *game.string_views, *house_views} - {None, TEXT_VIEW}
    seen = {view: batch.observe(view, episodes, seats).tolist() for view in views}
    seen["frame"] = batch.frame(episode, [seat])
    if batch.movers(episodes)[0, seat]:
        seen["legal"] = None if game.continuous else batch.legal(episodes, seats).tolist()
        seen["text"] = batch.text(episode, seat) if TEXT_VIEW in game.string_views else None
    return seen


def secrets_kept(game):
    """How many times a seat was shown to be unaware of a secret. Fails if one is aware."""
    if game.solo and game.hidden_information:
        return _hidden_from_onlookers(game)
    if game.drawing == "smax":
        return smax_secrets_kept(game, look)
    if game.id == "diplomacy" and game.free_text and game.hidden_information:
        return _compare_messages(game)
    if game.id == "pokemon":
        return pokemon_secrets_kept(game, look)
    if is_adapted(game.name) and game.hidden_information:
        return _compare_deals(game)
    compared = 0
    for seed in range(4 if game.hidden_information else 1):
        # Random play can end a game before any secret is kept, as when it empties the commons.
        mild = seed == 1
        batch = game.start(root_key(seed))
        for event in range(EVENTS_INSPECTED):
            if not (choices := _draw(game, batch, derive(root_key(seed), event))):
                break
            if mild and CHANCE not in choices:
                choices = {s: int(batch.default_actions(ONLY, np.array([s]))[0]) for s in choices}
            private = [actor for actor in choices if batch.witnesses(0, actor) is not None]
            assert game.hidden_information or not private
            if private:
                compared += _swap(
                    game, batch, choices, private[(seed + event) % len(private)], seed
                )
            _apply(game, batch, choices)
    return compared


def _swap(game, batch, choices, actor, seed):
    """Swap a private event for another, play on alike until someone moves, and compare."""
    options = batch.chance(ONLY)[1] if actor == CHANCE else batch.legal(ONLY, np.array([actor]))
    others = [int(option) for option in options[0].nonzero()[0] if option != choices[actor]]
    unaware = set(range(game.seats)) - set(batch.witnesses(0, actor))
    pairs = 0
    for other in np.roll(others, -seed).tolist():
        if not (twins := _twins(game, batch, choices, {**choices, actor: other})):
            continue
        if game.id == "impostor" and actor != CHANCE:
            if REPORT in (other, *choices.values()):
                continue
            unaware = _out_of_sight(actor, [batch, *twins], moves=(choices[actor], other))
            if not unaware:
                continue
        pairs += 1
        assert twins[0].frame(0, []) == twins[1].frame(0, []), "An onlooker can tell."
        alike = {
            seat
            for seat in unaware or range(game.seats)
            if _told(game, twins[0], seat) == _told(game, twins[1], seat)
        }
        assert unaware <= alike, f"Seats {unaware - alike} can tell."
        if alike:
            return len(alike)
    # Where each seat sees its own part, such as its card, some change must escape someone.
    assert not pairs, "Every seat can tell the whole secret."
    return 0


def _compare_messages(game):
    """In `diplomacy`, Austria writes one thing to England, or another to France."""
    twins = [game.start(root_key(0)) for _ in range(2)]
    for twin, message in zip(twins, ["to England: Peace?", "to France: War!"], strict=True):
        twin.step(ONLY, blank_actions(game, game.seats)[None], {(0, 0): message})
    assert twins[0].frame(0, []) == twins[1].frame(0, []), "An onlooker can tell."
    alike = [s for s in range(game.seats) if _told(game, twins[0], s) == _told(game, twins[1], s)]
    assert alike == [3, 4, 5, 6]
    return len(alike)


def _out_of_sight(actor, batches, moves):
    """In `impostor`, the seats that share no room with the actor, before or after its move.

    A kill keeps its victim from going anywhere, which those next door may notice too.
    """
    involved = [actor, *(move - FIRST_TARGET for move in moves if move >= FIRST_TARGET)]
    rooms = np.array([[each.room for each in batch.dialogues[0].players] for batch in batches])
    return {
        seat
        for seat in range(rooms.shape[1])
        if not np.isin(rooms[:, seat], rooms[:, involved]).any()
    }


def _told(game, batch, seat):
    """With what a seat that waits would read on its turn, where the game can say so."""
    dialogues = getattr(batch, "dialogues", None)
    return look(game, batch, seat), dialogues and dialogues[0].briefing(seat)


def _twins(game, batch, choices, swapped):
    twins = [batch.fork(ONLY), batch.fork(ONLY)]
    _apply(game, twins[0], choices)
    _apply(game, twins[1], swapped)
    while all(len(twin.chance(ONLY)[0]) for twin in twins):
        common = (twins[0].chance(ONLY)[1] * twins[1].chance(ONLY)[1])[0].nonzero()[0]
        if not len(common):
            return None
        for twin in twins:
            twin.deal(ONLY, common[:1])
    return twins if all(twin.movers(ONLY).any() for twin in twins) else None


def _compare_deals(game):
    """A library does not say who sees what, so its own views decide: two deals that give a seat
    the same ones, but not everyone, must look alike to it in all that Arena adds."""
    met = {}
    for seed in range(MOST_DEALS):
        batch, event = game.start(root_key(seed)), 0
        while not batch.movers(ONLY).any():
            _apply(game, batch, _draw(game, batch, derive(root_key(seed), event := event + 1)))
        views = [_librarys_own(game, batch, seat, seed) for seat in range(game.seats)]
        for seat, own in enumerate(views):
            twin, its_views = met.setdefault((seat, *own), (batch, views))
            if its_views != views:
                assert twin.frame(0, []) == batch.frame(0, []), "An onlooker can tell."
                assert look(game, twin, seat) == look(game, batch, seat), f"Seat {seat} can tell."
                return 1
    return 0


def _librarys_own(game, batch, seat, seed):
    if game.id.startswith("textarena:"):
        return [tuple(textarena_twin(game, root_key(seed)).state.observations[seat])]
    views = [batch.observe(v, ONLY, np.array([seat])).tobytes() for v in game.roles[seat].views]
    if isinstance(game, OpenSpielGame) and game.traits.provides_observation_string:
        views.append(batch.states[0].observation_string(seat))
    return views


def _draw(game, batch, key):
    """The next event of an episode: a random choice for each who takes part."""
    waiting, odds = batch.chance(ONLY)
    if len(waiting):
        return {CHANCE: int(sample(odds, key)[0])}
    choices = {}
    for seat in batch.movers(ONLY)[0].nonzero()[0].tolist():
        if game.continuous:
            choices[seat] = sample_continuous(game.roles[seat].actions, derive(key, seat))[0]
        else:
            weights = batch.legal(ONLY, np.array([seat])).astype(float)
            choices[seat] = int(sample(weights, derive(key, seat))[0])
    return choices


def _apply(game, batch, choices):
    if CHANCE in choices:
        batch.deal(ONLY, np.array([choices[CHANCE]]))
        return
    joint = blank_actions(game, game.seats)
    joint[list(choices)] = list(choices.values())
    batch.step(ONLY, joint[None], {})


def _hidden_from_onlookers(game):
    """Alone, there is nobody else to keep a secret from: first positions must look alike."""
    frames = []
    for seed in range(4):
        batch, event = game.start(root_key(seed)), 0
        while not batch.movers(ONLY).any():
            if not (choices := _draw(game, batch, derive(root_key(seed), event := event + 1))):
                break
            _apply(game, batch, choices)
        frames.append(batch.frame(0, []))
    assert all(frame == frames[0] for frame in frames), "An onlooker can tell."
    return len(frames)
