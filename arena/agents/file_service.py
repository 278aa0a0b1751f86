"""The service of a child that opens an agent's files and, for some formats, goes on to run them."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from arena.agents.checkpoints.formats import Found, find_model, read_checkpoint, refusing_damage
from arena.agents.checkpoints.model_spec import Run
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.sandbox.wire import Message
from arena.games.spaces import Role
from arena.preemption import SLICE_SECONDS

if TYPE_CHECKING:
    from arena.agents.checkpoints.code import EncoderFunction
    from arena.agents.python.script import Script

ROLES = TypeAdapter(list[Role], config={"ser_json_inf_nan": "constants"})


class Service:
    _found: Found
    _run: Run
    _script: "Script"
    _encoder: "EncoderFunction"

    def find(self, request: Message) -> Iterator[Message]:
        """Nothing of the file's has run yet, so this answer can be believed."""
        body = request.body
        with refusing_damage("The file"):
            self._found = find_model(
                Path(body["source"]),
                body["model"],
                isolated=body["isolated"],
                module=body["module"],
                encoder=body["encoder"],
            )
        yield Message({"kind": self._found.kind, "name": self._found.name})

    def read(self, request: Message) -> Iterator[Message]:
        body = request.body
        options = CheckpointOptions.model_validate(body["options"])
        roles = ROLES.validate_json(body["roles"])
        checkpoint = read_checkpoint(self._found, body["game"], roles, options)
        if checkpoint.run:
            self._run = checkpoint.run
        yield Message({"spec": checkpoint.spec.model_dump(mode="json")}, checkpoint.arrays)

    def run(self, request: Message) -> Iterator[Message]:
        given = request.arrays
        outputs, states = self._run(given["inputs"], given["legal"], given["states"])
        yield Message({}, {"outputs": outputs, "states": states})

    def import_encoder(self, request: Message) -> Iterator[Message]:
        from arena.agents.checkpoints.code import EncoderFunction

        self._encoder = EncoderFunction(self._found.bundle, request.body["name"])
        yield Message({"view": self._encoder.view and str(self._encoder.view)})

    def encode(self, request: Message) -> Iterator[Message]:
        yield Message({}, {"inputs": self._encoder(request)})

    def import_script(self, request: Message) -> Iterator[Message]:
        from arena.agents.python.opening import open_file

        self._script = open_file(self._found, request.body)
        yield Message(self._script.description())

    def decide(self, request: Message) -> Iterator[Message]:
        """It breaks off after a while, so that its caller can be paused between any two moves."""
        due = time.monotonic() + SLICE_SECONDS
        for reply in self._script.decide(request):
            reply.body["last"] = last = time.monotonic() > due
            yield reply
            if last:
                return
