"""Loads an agent that is a file: decides where it is parsed, and where it runs."""

from pathlib import Path

from arena.agents.base import Agent, AgentFault
from arena.agents.checkpoints.agent import GraphAgent, RebuiltAgent
from arena.agents.checkpoints.detection import MODELS, NEEDS_CHILD, RUNS_CODE, find_model
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.readers import read_checkpoint, refusing_damage
from arena.agents.checkpoints.reading import Checkpoint, Reading
from arena.agents.checkpoints.validation import distinct_roles
from arena.agents.children.child import Deadline
from arena.agents.children.confinement import confinement
from arena.agents.children.launch import isolated_launch, plain_launch
from arena.agents.children.log import Log
from arena.agents.children.pool import AgentChildren
from arena.agents.children.wire import Message
from arena.agents.file_service import ROLES
from arena.agents.hosting import Hosting
from arena.agents.limits import Limits, current_limits
from arena.agents.spec import AgentSpec
from arena.errors import ArenaError, BadInput, UnreadableAgent
from arena.games.contract import Game
from arena.games.options import parse_options

SERVICE = "arena.agents.file_service"


def load_file(spec: AgentSpec, game: Game, hosting: Hosting) -> Agent:
    """`spec.source` is a file, or a folder of the files of one upload.

    They must stay there while the agent is open, since a child may have to be restarted.
    """
    agent = _load(spec, game, hosting)
    on_cpu = agent.profile.details.get("device") == "cpu"
    # On a server, this process need not be the one that will play.
    if spec.options.get("device") == "cuda" and on_cpu and not hosting.isolated:
        agent.close()
        raise BadInput(
            "device=cuda needs a GPU and a CUDA build of torch (for ONNX, the `gpu` extra), but "
            "none was found. Use device=auto to fall back on the CPU."
        )
    return agent


def _load(spec: AgentSpec, game: Game, hosting: Hosting) -> Agent:
    source, limits = Path(spec.source).absolute(), current_limits()
    if not source.exists():
        raise UnreadableAgent(f"{source.name} does not exist. Check its path.")
    wanted = str(spec.options["model"]) if spec.options.get("model") else None
    if hosting.isolated:
        source, gpu = source.resolve(), spec.options.get("device") != "cpu"
        launch = isolated_launch(SERVICE, limits, confinement().method, source, gpu=gpu)
        echo = False
    else:
        with refusing_damage(source.name):
            found = find_model(source, wanted, isolated=False)
        if found.kind not in NEEDS_CHILD:
            options = parse_options(CheckpointOptions, spec.options, subject=found.name)
            checkpoint = read_checkpoint(found, game.name, distinct_roles(game), options)
            return _from_arrays(checkpoint, game)
        launch, echo = plain_launch(SERVICE, limits), found.kind == "python"
    children = AgentChildren(launch, Log(limits.child_log_kb * 1024, echo=echo))
    request = {"do": "find", "source": str(source), "model": wanted, "isolated": hosting.isolated}
    try:
        return _load_in_child(children, Message(request), spec, game, hosting)
    except BaseException as error:
        children.close()
        if isinstance(error, AgentFault):
            raise UnreadableAgent(str(error)) from None
        if isinstance(error, ArenaError) and hosting.isolated and (log := children.log.text()):
            error.add_note(log)
        raise


def _load_in_child(
    children: AgentChildren, find: Message, spec: AgentSpec, game: Game, hosting: Hosting
) -> Agent:
    found = children.load(find).body
    kind, name = found["kind"], found["name"]
    if kind in RUNS_CODE and hosting.isolated and not hosting.trusted_owner:
        _require_confinement(name, kind)
    if kind == "python":
        from arena.agents.python.agent import PythonAgent, PythonOptions

        settings = parse_options(PythonOptions, spec.options, subject=name)
        deadline = _deadline(settings.deadline, children.launch.limits, hosting)
        return PythonAgent(children, game, settings, deadline)
    options = parse_options(CheckpointOptions, spec.options, subject=name)
    deadline = _deadline(options.deadline, children.launch.limits, hosting)
    request = {
        "do": "read",
        "game": game.name,
        "roles": ROLES.dump_json(distinct_roles(game)).decode(),
        "options": options.model_dump(mode="json", exclude_defaults=True),
    }
    reply = children.load(Message(request))
    with refusing_damage(name):
        checkpoint = Checkpoint(Reading.model_validate(reply.body["reading"]), reply.arrays)
    if kind not in NEEDS_CHILD:
        children.close()
        return _from_arrays(checkpoint, game)
    checkpoint.reading.format = kind
    checkpoint.reading.repeatable &= kind not in RUNS_CODE
    return GraphAgent(checkpoint, game, children, deadline)


def _from_arrays(checkpoint: Checkpoint, game: Game) -> Agent:
    if checkpoint.reading.feed is None:
        from arena.agents.checkpoints.table_agent import TableAgent

        return TableAgent(checkpoint, game)
    return RebuiltAgent(checkpoint, game)


def _require_confinement(name: str, kind: str) -> None:
    if (found := confinement()).method is None:
        raise UnreadableAgent(
            f"{name} is refused: {MODELS[kind]} can run code, and this server cannot confine "
            f"them, so it takes them from administrators only. {found.reason} "
            "Upload ONNX, a Stable-Baselines3 zip or a state dict instead."
        )


def _deadline(seconds: float | None, limits: Limits, hosting: Hosting) -> Deadline:
    cited = limits.cite("move_seconds")
    if seconds is None:
        return Deadline(limits.move_seconds, cited if hosting.isolated else "set by deadline=")
    if hosting.isolated and seconds > limits.move_seconds:
        raise BadInput(f"deadline={seconds:g} is above this server's limit, {cited}.")
    return Deadline(seconds, "set by deadline=")
