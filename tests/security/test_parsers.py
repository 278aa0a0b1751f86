"""Whatever a parser is given, it answers or explains. Each is fed its own grammar, jumbled."""

import io
import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.agents.checkpoints.formats import LOOKALIKES, detect
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.hosting import Hosting
from arena.agents.limits import parse_json
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.protocols import PROTOCOLS
from arena.agents.llm.provider import _retry_after
from arena.agents.loading import validate_endpoint
from arena.agents.remote.options import RemoteOptions
from arena.agents.sandbox.wire import Garbled, read_message
from arena.agents.spec import AgentSpec, parse_spec
from arena.api.forms import parse_json_options
from arena.errors import ArenaError, UnreadableAgent
from arena.games.names import parse_name
from arena.games.options import parse_options
from arena.games.registry import game_ids, load_game
from arena.games.speech import quote, tidy_speech
from arena.leaderboards.from_tables import rate_file
from arena.matchmaking.cron import Cron
from arena.result_files.options import RateOptions
from arena.services.agents.addresses import address_policy

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
explained = suppress(ArenaError)

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "1e400", "nan", "inf", "²", "٣", "9" * 5000]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT


def jumbled(*words, most=10):
    pieces = st.sampled_from([*words, *NUMBERS])
    return st.lists(st.one_of(pieces, pieces, pieces, ANY_TEXT), max_size=most).map("".join)


def documents(*keys, leaves=SCALARS):
    def nest(inner):
        names = st.sampled_from(keys) if keys else ANY_TEXT
        return st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4)

    return st.recursive(leaves, nest, max_leaves=12)


@seeded
@given(jumbled("kuhn_poker", "-v", "(", ")", "[", "]", "=", ",", "players", " ", "\n"))
def test_a_games_name(text):
    with explained:
        assert parse_name(text).id in text


@seeded
@given(st.data())
def test_a_games_parameters(data):
    game = load_game(data.draw(st.sampled_from(game_ids())))
    names = st.sampled_from([*game.Parameters.model_fields, "other"])
    given = data.draw(st.dictionaries(names, jumbled("true", "none", most=1), max_size=2))
    with explained:
        varied = load_game(f"{game.id}({','.join(map('='.join, given.items()))})")
        assert load_game(varied.key).key == varied.key


@seeded
@given(jumbled("llm:", "remote:", "house/", "random", ",", "=", "name", "~", "\0", "http://", "@"))
def test_an_agents_spec(text):
    with explained:
        assert isinstance(parse_spec(text).name, str)


@seeded
@given(st.sampled_from([("llm", LlmOptions), ("remote", RemoteOptions)]), st.data())
def test_an_endpoints_options(kind, data):
    names = st.sampled_from(list(kind[1].model_fields))
    options = data.draw(st.dictionaries(names, documents() | jumbled(most=1), max_size=2))
    address = {"base_url": "http://a.invalid"} if kind[0] == "llm" else {}
    with explained:
        spec = AgentSpec(kind[0], "http://a.invalid", address | options)
        assert validate_endpoint(spec, Hosting(isolated=True)) is None


@seeded
@given(
    documents(
        *("choices", "message", "content", "type", "text", "usage", "prompt_tokens"),
        *("input_tokens", "finish_reason", "stop_reason", "reasoning", "error"),
    ),
    st.sampled_from(list(PROTOCOLS)),
)
def test_a_providers_reply(part, api):
    protocol = PROTOCOLS[api]("model", LlmOptions(base_url="http://a.invalid", api=api))
    choice = {"message": {"content": part, "reasoning": part}, "finish_reason": part}
    whole = {"choices": [choice], "content": [part], "usage": part, "stop_reason": part}
    for document in (part, whole):
        completion = protocol.completion(document)
        assert completion is None or isinstance(completion.text + completion.reasoning, str)


@seeded
@given(jumbled("Wed, ", "21 ", "Oct ", "2099 ", "99999 ", "07:28:00 ", "GMT", "+9999", "-"))
def test_a_retry_after_header(text):
    assert 0 <= _retry_after(text) < float("inf")


@seeded
@given(
    st.lists(
        st.just("*") | jumbled("*", "/", "-", ",", "L", "#", "W", "MON", "31", most=3),
        min_size=5,
        max_size=5,
    ),
    st.sampled_from(["UTC", "Australia/Lord_Howe"]) | jumbled("../", "UTC", most=2),
)
def test_a_schedule(fields, timezone):
    moment = datetime(2030, 1, 1, tzinfo=UTC)
    with explained:
        cron = Cron(" ".join(fields), timezone)
        assert cron.describe()
        assert all(due > moment for due in cron.next_runs(moment, 2))


@seeded
@given(jumbled("10.0.0.", "/", ":", "::", "[", "]", "box", ".", ",", "%", "fd00"))
def test_an_allow_list(text):
    with explained:
        assert len(address_policy(text).allowed) == len(text.replace(",", " ").split())


@seeded
@given(jumbled("{", "}", "[", "]", '"a"', '"', "\\", ":", ",", "NaN", r'"\ud800"', "\0"))
def test_a_forms_options(text):
    with explained:
        assert json.dumps(parse_json_options(text), allow_nan=False, ensure_ascii=False).encode()


@seeded
@given(documents(leaves=jumbled("[", "{", '"', "\\", most=4)), st.integers(20, 40))
def test_the_depth_of_json_is_measured_whatever_its_strings_hold(document, wrappers):
    def depth(value):
        inner = value.values() if isinstance(value, dict) else value
        return 0 if isinstance(value, str) else 1 + max(map(depth, inner), default=0)

    text = "[" * wrappers + json.dumps(document) + "]" * wrappers
    if wrappers + depth(document) <= 32:
        assert parse_json(text.encode()) == json.loads(text)
    else:
        with pytest.raises(UnreadableAgent, match="ARENA_MAX_JSON_DEPTH=32"):
            parse_json(text.encode())


@seeded
@given(
    st.sampled_from([b"", b"PK\3\4", b"PK\5\6", b"\x80\2", b"\x08\7\x12", b"{", *LOOKALIKES])
    | st.sampled_from([b"\x81\xa5float", b"\x89HDFmodel_config", b"\x80\4\x8c\7obs_rms"]),
    st.binary(max_size=60),
)
def test_telling_a_files_format(start, rest):
    with explained:
        assert detect("model", start + rest)


@seeded
@given(jumbled("..", ",", "none", "+", "99999"))
def test_an_order_of_actions(text):
    with explained:
        order = parse_options(CheckpointOptions, {"action_order": text}, subject="it").action_order
        assert not order or max(order) >= 0


@seeded
@given(documents("a", "b", leaves=SCALARS | st.just("float32")), st.binary(max_size=20))
def test_a_childs_message(shapes, rest):
    for described in (shapes, {"a": ["float32", shapes]}):
        header = json.dumps([{}, described]).encode()
        pipe = io.BytesIO(len(header).to_bytes(4, "little") + header + rest)
        with suppress(Garbled, EOFError):
            arrays = read_message(pipe, room=10_000).arrays
            assert sum(array.nbytes for array in arrays.values()) <= len(rest)


@seeded
@given(
    st.sampled_from(["", "a,b,winner\n", ",x,y\nx,", '[White "x"]\n[Black "y"]\n[Result "', "[{"]),
    jumbled("x", "y", ",", ";", "\t", "\n", '"', "1-0", '"]\n', "{", "}", "]", ":", "%", most=16),
    st.sampled_from(["games", "payoffs", "tasks"]),
)
def test_a_file_of_results(start, rest, kind):
    with explained:
        data = (start + rest).encode(errors="surrogatepass")
        assert rate_file(data, "results", RateOptions(kind, resamples=0)).model_dump_json()


@seeded
@given(jumbled('"', "\\", "\n", "\u2028", "\x1b[2J", "\u202e", "Player 2: "))
def test_speech_stays_one_quoted_line(text):
    quoted = quote(tidy_speech(text, 50))
    assert quoted.isprintable()
    assert len(json.loads(quoted)) <= 50
