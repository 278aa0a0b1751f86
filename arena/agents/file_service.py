"""The service of a child that opens an agent's files and, for some formats, goes on to run them."""

import json
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from pydantic import TypeAdapter

from arena.agents.checkpoints.bundle import Archive, Folder
from arena.agents.checkpoints.formats import Found, find_model, read_checkpoint, refusing_damage
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.layout import top_folder
from arena.agents.programs.command import read_command
from arena.agents.sandbox.wire import Message
from arena.agents.stand_in import insists_on_gpu, prepare_torch
from arena.games.arrays import Json
from arena.games.spaces import Role
from arena.preemption import SLICE_SECONDS

if TYPE_CHECKING:
    from arena.agents.checkpoints.code import EncoderFunction
    from arena.agents.python.script import Script

ROLES = TypeAdapter(list[Role], config={"ser_json_inf_nan": "constants"})


def describe(found: Found) -> Json:
    """What the loader needs to know. `zipped` code has to be unpacked, and then found again."""
    facts: Json = {"kind": found.kind, "name": found.name}
    if found.kind not in ("python", "program"):
        return facts
    if not isinstance(found.bundle, Folder):
        inner = found.name.removeprefix(top_folder(found.bundle.contents))
        return facts | {"name": inner, "zipped": True}
    if found.kind == "program":
        folder = found.bundle.path
        facts |= read_command(folder, found.name, found.data).model_dump()
        facts["folder"] = str(folder)
    return facts


class Service:
    _found: Found
    _checkpoint: Checkpoint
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
                program=body["program"],
            )
        self._has_code = self._found.kind in ("python", "program", "module") or body["encoder"]
        yield Message(describe(self._found))

    def listing(self, request: Message) -> Iterator[Message]:
        archive = cast(Archive, self._found.bundle)
        yield Message({"members": archive.listing(), "size": archive.size})

    def member(self, request: Message) -> Iterator[Message]:
        name = request.body["name"]
        with refusing_damage(name):
            data = self._found.bundle.read(name) or b""
        yield Message({}, {"data": np.frombuffer(data, np.uint8)})

    def require(self, request: Message) -> Iterator[Message]:
        """Weights need nothing, whatever the run that made them did."""
        found = self._found
        if self._has_code and (listed := found.bundle.read("requirements.txt")):
            from arena.agents.packages import check_requirements

            # PowerShell's `pip freeze >` writes UTF-16.
            text = listed.decode(json.detect_encoding(listed), errors="replace")
            check_requirements(text, request.body["offered"])
        yield Message()

    def read(self, request: Message) -> Iterator[Message]:
        body = request.body
        options = CheckpointOptions.model_validate(body["options"])
        roles = ROLES.validate_json(body["roles"])
        checkpoint = read_checkpoint(self._found, body["game"], roles, options)
        if checkpoint.run:
            self._checkpoint = checkpoint
        yield Message({"spec": checkpoint.spec.model_dump(mode="json")}, checkpoint.arrays)

    def run(self, request: Message) -> Iterator[Message]:
        """An empty reply says that the GPU cannot take it, so that less is asked of the CPU."""
        given, gpu = request.arrays, request.body["gpu"]
        run, arrays = self._checkpoint.run_on_gpu if gpu else self._checkpoint.run, {}
        try:
            if run:
                outputs, states = run(given["inputs"], given["legal"], given["states"])
                arrays = {"outputs": outputs, "states": states}
        except Exception:
            if not gpu:
                raise
            traceback.print_exc(limit=0)
        yield Message({}, arrays)

    def import_encoder(self, request: Message) -> Iterator[Message]:
        from arena.agents.checkpoints.code import EncoderFunction

        prepare_torch(redirect=True)
        self._encoder = EncoderFunction(self._found.bundle, request.body["name"])
        yield Message({"view": self._encoder.view and str(self._encoder.view)})

    def encode(self, request: Message) -> Iterator[Message]:
        yield Message({}, {"inputs": self._encoder(request)})

    def import_script(self, request: Message) -> Iterator[Message]:
        from arena.agents.python.opening import open_file

        prepare_torch(redirect=insists_on_gpu(self._found.bundle))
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
