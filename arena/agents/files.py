"""Loads an agent that is a file: decides where it is parsed, and where it runs."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from arena.agents.base import Agent, AgentFault
from arena.agents.checkpoints.feeding import Encoder
from arena.agents.checkpoints.formats import (
    FORMATS,
    Found,
    find_model,
    read_checkpoint,
    refusing_damage,
)
from arena.agents.checkpoints.model_spec import Checkpoint, ModelSpec
from arena.agents.checkpoints.models import ChildModel, Model, RebuiltModel
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.search import network_agent
from arena.agents.file_service import ROLES, describe
from arena.agents.hosting import Hosting
from arena.agents.layout import MANIFEST
from arena.agents.limits import current_limits
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.confinement import confinement
from arena.agents.sandbox.launch import Launch, isolated_launch, plain_launch
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.agents.spec import AgentSpec
from arena.agents.teams import Team
from arena.agents.time_bank import Banked, checked_bank
from arena.agents.unpacking import unpack
from arena.errors import ArenaError, BadInput, UnreadableAgent
from arena.games.arrays import Json
from arena.games.compiling import loading_runtime
from arena.games.contract import Game
from arena.games.free_text import refuse_networks
from arena.games.options import parse_options
from arena.games.spaces import Role

SERVICE = "arena.agents.file_service"


def load_file(spec: AgentSpec, game: Game, hosting: Hosting) -> Agent:
    """`spec.source` is a file, or a folder of the files of one agent.

    They must stay there while the agent is open, since a child may have to be restarted.
    """
    with ExitStack() as opened:
        first, count = _Loader(spec, game, hosting).load()
        agent = opened.enter_context(first)
        if count > 1 and "member" not in spec.options:
            others = (replace(spec, options={**spec.options, "member": n}) for n in range(1, count))
            members = [opened.enter_context(load_file(each, game, hosting)) for each in others]
            names = [f"its part {each.profile.details['part']}" for each in (first, *members)]
            agent = Team([first, *members], names, game)
        on_cpu = agent.profile.details.get("device") == "cpu"
        # On a server, this process need not be the one that will play.
        if spec.options.get("device") == "cuda" and on_cpu and not hosting.isolated:
            failure = agent.profile.details.get("gpu_failure")
            cause = "needs a GPU and a CUDA build of torch (for ONNX, the `gpu` extra), but none "
            cause = f"failed: {failure}" if failure else f"{cause}was found"
            raise BadInput(f"device=cuda {cause}. Use device=auto to fall back on the CPU.")
        opened.pop_all()
    return agent


class _Loader:
    def __init__(self, spec: AgentSpec, game: Game, hosting: Hosting) -> None:
        options = dict(spec.options)
        self.bank = checked_bank(
            options.pop("time_bank", None), spec.name, limited=hosting.isolated
        )
        self.spec = replace(spec, options=options)
        self.game, self.hosting, self.limits = game, hosting, current_limits()
        self.source = Path(spec.source).absolute()
        if not self.source.exists():
            raise UnreadableAgent(f"{self.source.name} does not exist. Check its path.")
        self.source = self.source.resolve() if hosting.isolated else self.source
        self.wanted = str(spec.options["model"]) if spec.options.get("model") else None
        self.module = bool(spec.options.get("module"))
        self.flags = {
            "module": self.module,
            "encoder": ".py:" in str(spec.options.get("encoder")),
            "program": spec.options.get("program") in ("exec", "uci"),
        }
        self.temporary: tempfile.TemporaryDirectory[str] | None = None
        self.logs: list[Log] = []
        self.started: list[AgentChildren] = []
        self.runs_child = False

    def load(self) -> tuple[Agent, int]:
        """With the number of actors in its file."""
        try:
            agent, count = self._load()
        except BaseException as error:
            for children in self.started:
                children.close()
            if self.temporary:
                self.temporary.cleanup()
            for log in self.logs:
                if isinstance(error, ArenaError) and self.hosting.isolated and log.text():
                    error.add_note(log.text())
            if isinstance(error, AgentFault):
                raise UnreadableAgent(str(error)) from None
            if self.module and self.limits.cite("load_seconds") in str(error):
                raise UnreadableAgent(
                    f"{error} If the file that module= names trains or plays at its top level, "
                    "put that under `if __name__ == '__main__':`."
                ) from None
            raise
        # A table, or a rebuilt network that does not search, has no deadline to stand in for.
        timed = not agent.profile.forgetful or "simulations" in agent.profile.details
        return Banked(agent, self.bank) if self.bank and (
            timed or self.runs_child
        ) else agent, count

    def _load(self) -> tuple[Agent, int]:
        found, children, facts = self._find()
        if facts.get("zipped"):
            self._require_confinement(facts["name"], FORMATS[facts["kind"]].title)
            self._unpack(children or self._start()[0], facts["name"])
            found, children, facts = self._find()
        kind, name = facts["kind"], facts["name"]
        format = FORMATS[kind]
        if format.runs_code:
            self._require_confinement(name, format.title)
        if kind == "program":
            if children:
                children.close(keep_files=True)
            return self._program(facts), 1
        if kind == "python":
            return self._script(children or self._start(echo=True)[0], name), 1
        refuse_networks(self.game, name)
        options = parse_options(CheckpointOptions, self.spec.options, subject=name)
        deadline = self._deadline(options.deadline)
        encoder = self._encoder(options, name, deadline)
        roles = encoder.roles if encoder else self.game.roles
        if found and not (format.needs_child or format.fragile):
            checkpoint = read_checkpoint(found, self.game.name, roles, options)
        else:
            children = children or self._start(echo=self.module)[0]
            checkpoint = self._read_in_child(children, name, roles, options)
        model: Model
        self.runs_child = bool(encoder)
        if children and format.needs_child and (format.runs_code or not checkpoint.spec.networks):
            self.runs_child = True
            checkpoint.spec.format = kind
            checkpoint.spec.repeatable &= not format.runs_code
            model = ChildModel(checkpoint, children, deadline)
        else:
            if children:
                children.close()
            if checkpoint.spec.feed is None:
                from arena.agents.checkpoints.table_agent import TableAgent

                return TableAgent(checkpoint, self.game), 1
            model = RebuiltModel(checkpoint)
        agent = network_agent(model, self.game, encoder, deadline, limited=self.hosting.isolated)
        return agent, checkpoint.spec.members

    def _find(self) -> tuple[Found | None, AgentChildren | None, Json]:
        """An upload is looked through by a child, and a user's own file here."""
        if self.hosting.isolated:
            return None, *self._start()
        with refusing_damage(self.source.name):
            found = find_model(self.source, self.wanted, isolated=False, **self.flags)
        return found, None, describe(found)

    def _unpack(self, children: AgentChildren, name: str) -> None:
        if (home := self.hosting.unpack_in) is None:
            self.temporary = tempfile.TemporaryDirectory(prefix="arena-agent-")
            home = Path(self.temporary.name).resolve()
        self.source, self.wanted = unpack(children, home), self.wanted and name
        children.close()

    def _log(self, *, echo: bool) -> Log:
        log = Log(self.limits.child_log_kb * 1024, echo=echo and not self.hosting.isolated)
        self.logs.append(log)
        return log

    def _start(self, *, echo: bool = False, gpu: bool = True) -> tuple[AgentChildren, Json]:
        """A child that has found the model, and what it says of it."""
        self.started.append(children := AgentChildren(self._launch(gpu=gpu), self._log(echo=echo)))
        where = {"source": str(self.source), "model": self.wanted}
        find = {"do": "find", **where, "isolated": self.hosting.isolated, **self.flags}
        with loading_runtime():
            facts = children.load(Message(find)).body
        if self.hosting.admitting and not facts.get("zipped"):
            children.load(Message({"do": "require", "offered": list(self.hosting.packages)}))
        return children, facts

    def _launch(self, *, program: bool = False, gpu: bool = True) -> Launch:
        gpu = gpu and self.hosting.gpu and self.spec.options.get("device") != "cpu"
        launch = plain_launch(SERVICE, self.limits)
        if self.hosting.isolated:
            launch = isolated_launch(
                SERVICE,
                self.limits,
                confinement().method,
                self.source,
                gpu=gpu and not program,
                packages=self.hosting.packages_folder,
                program=program,
            )
        return replace(launch if gpu else launch.without_gpu(), files=self.temporary)

    def _program(self, facts: Json) -> Agent:
        from arena.agents.programs.loading import load_program

        launch, log = self._launch(program=True), self._log(echo=True)
        if self.source.is_file() and facts["name"] != MANIFEST and not self.hosting.isolated:
            facts = facts | {"folder": str(Path.cwd())}  # As a shell would start it.
        return load_program(self.spec, self.game, facts, launch, log, self._deadline)

    def _script(self, children: AgentChildren, name: str) -> Agent:
        from arena.agents.python.agent import PythonAgent, PythonOptions

        settings = parse_options(PythonOptions, self.spec.options, subject=name)
        return PythonAgent(children, self.game, settings, self._deadline(settings.deadline))

    def _encoder(self, options: CheckpointOptions, name: str, deadline: Deadline) -> Encoder | None:
        """In a child of its own, so that its code cannot alter a network that Arena rebuilds."""
        if not options.encoder:
            return None
        self._require_confinement(name, "encoders")
        children = self._start(echo=True, gpu=False)[0]
        return Encoder(options.encoder, options.view, self.game, children, deadline)

    def _read_in_child(
        self, children: AgentChildren, name: str, roles: Sequence[Role], options: CheckpointOptions
    ) -> Checkpoint:
        request = {
            "do": "read",
            "game": self.game.name,
            "roles": ROLES.dump_json(list(roles)).decode(),
            "options": options.model_dump(mode="json", exclude_defaults=True),
        }
        reply = children.load(Message(request))
        with refusing_damage(name):
            return Checkpoint(ModelSpec.model_validate(reply.body["spec"]), reply.arrays)

    def _require_confinement(self, name: str, what: str) -> None:
        guarded = self.hosting.isolated and not self.hosting.trusted_owner
        if guarded and (found := confinement()).method is None:
            raise UnreadableAgent(
                f"{name} is refused: {what} can run code, and this machine cannot confine "
                f"them, so it takes them from administrators only. {found.reason} "
                "Upload ONNX, a Stable-Baselines3 zip or a state dict instead."
            )

    def _deadline(self, seconds: float | None) -> Deadline:
        limits, isolated = self.limits, self.hosting.isolated
        cited = limits.cite("move_seconds")
        if self.bank and seconds is None:
            return Deadline(self.bank, "set by time_bank=", banked=True)
        if seconds is None:
            return Deadline(limits.move_seconds, cited if isolated else "set by deadline=")
        if isolated and seconds > limits.move_seconds:
            raise BadInput(f"deadline={seconds:g} is above the limit for confined agents, {cited}.")
        return Deadline(seconds, "set by deadline=", banked=bool(self.bank))
