"""Turns an agent of this machine into the form that a server takes."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from arena.agents.layout import write_zip
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.local.uploads import folder_of, upload_of


@contextmanager
def agent_form(
    spec: AgentSpec, beside: Sequence[str | os.PathLike[str]]
) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """The fields and the open files. A server reads neither our files nor our environment."""
    files, options = upload_of(spec, beside)
    fields = {"name": spec.name if spec.kind == "team" else spec.label or ""}
    if spec.kind not in ("file", "team"):
        fields["source"] = f"{spec.kind}:{spec.source}"
    fields["options"] = json.dumps(portable_options(options, llm=spec.kind == "llm"))
    with ExitStack() as stack:
        if folder_of(spec) and files:
            # One part of the form, however many files it has.
            write_zip(files, archive := stack.enter_context(tempfile.TemporaryFile()))
            archive.seek(0)
            yield fields, [("file", (f"{next(iter(files)).partition('/')[0]}.zip", archive))]
            return
        try:
            opened = [("file", (n, stack.enter_context(p.open("rb")))) for n, p in files.items()]
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
        yield fields, opened


def portable_options(given: Mapping[str, Any], *, llm: bool = True) -> dict[str, Any]:
    """With the key, prompt and harness themselves, in place of where this machine keeps them."""
    options = dict(given)
    texts = {"system_file": "system", **({"harness": "harness_code"} if llm else {})}
    for local, sent in (("key_env", "api_key"), *texts.items()):
        if local in options and sent in options:
            raise BadInput(f"Give either {local} or {sent}, not both.")
    if "key_env" in options:
        options["api_key"] = os.environ.get(str(options.pop("key_env")), "").strip()
        if not options["api_key"]:
            raise BadInput("The variable that key_env names is unset or empty. Export the key.")
    for local in sorted(texts.keys() & options.keys()):
        path = Path(options.pop(local)).expanduser()
        try:
            options[texts[local]] = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            raise BadInput(f"{local} {path} cannot be read. Name a UTF-8 text file.") from None
    try:
        json.dumps(options, allow_nan=False)
    except (TypeError, ValueError):
        raise BadInput("An option cannot be sent. Give text, finite numbers or lists.") from None
    return options
