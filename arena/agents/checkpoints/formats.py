"""Finds the model among an agent's files, tells its format by content, and calls its reader."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Literal

from arena.agents.checkpoints.bundle import Archive, Bundle, Folder
from arena.agents.checkpoints.defaults import add_readings
from arena.agents.checkpoints.keras import KERAS_WEIGHTS, KERAS_WEIGHTS_ADVICE
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.pickles import read_pickle
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import from_tree
from arena.agents.layout import ENTRY_POINT, KAGGLE_ENTRY, MANIFEST, entry_files, top_folder
from arena.agents.sandbox.log import printable
from arena.agents.sandbox.serving import explain, out_of_memory
from arena.errors import ArenaError, BadInput, MissingOption, UnreadableAgent
from arena.games.spaces import Role

Program = Literal["yes", "maybe", "no"]

LEGACY_TORCH = b"\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"
# The IR version, then another of ModelProto's fields.
ONNX_START = re.compile(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")
JSON_STATISTICS = re.compile(rb'"(?:obs_)?(?:var|variance|std)"\s*:')
TABLE_WRAPPERS = ("policy", "table", "strategy", "average_policy")
WRAPPED_TABLE = re.compile(rf'"(?:{"|".join(TABLE_WRAPPERS)})"\s*:\s*\{{'.encode())
COMPANIONS = {
    *("critic.th", "mixer.th", "opt.th", "agent_opt.th", "critic_opt.th", "critic.pt", "vnorm.pt"),
    *("algorithm_state.pkl", "class_and_ctor_args.pkl", "state.pkl"),
    *("rllib_checkpoint.json", "metadata.json"),
}
"""What PyMARL, on-policy MAPPO and RLlib save beside a policy."""
MODULE_WEIGHTS = ("state_dict", "safetensors")
PACKAGE_MARKS = {MANIFEST, "agent.py", "main.py", "__init__.py"}
SB3_MEMBERS = {"data", "policy.pth"}
ELF = b"\x7fELF"
EXECUTABLE = (ELF, b"#!", b"MZ", b"\xcf\xfa\xed\xfe")
LIBRARY = re.compile(r"\.(so(\.\d+)*|o|dll|dylib)$")
HDF5 = b"\x89HDF"
# A map, perhaps in a list, and the start of its first key.
MSGPACK_START = re.compile(rb"[\x91-\x9f]?(?:[\x81-\x8f]|\xde..)(?:[\xa1-\xbf]|\xd9.)[\w~]", re.S)
MATRIX_NAME = re.compile(r"(?:^|[.,/_])(?:kernel|weights?|w)(?:\.npy)?$")
LOOKALIKES = {
    ELF: "a program (enter it as exec:FILE, or a chess engine as uci:FILE)",
    b"version https://git-lfs": "a Git LFS pointer (fetch the real file with `git lfs pull`)",
    HDF5: f"an HDF5 file without a model's layers ({KERAS_WEIGHTS_ADVICE})",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"%PDF": "a PDF document",
    b"GGUF": "a GGUF language model (serve it, and enter it as llm:MODEL)",
    b"\x1f\x8b": "a gzip file (unpack it first)",
    b"\x93NUMPY": "a single NumPy array",
    b"<": "an HTML or XML page (did a download fail?)",
}


@dataclass(frozen=True)
class Format:
    title: str
    """In the plural."""
    reader: str
    """A function of this package, from a request and the file's bytes to a checkpoint."""
    runs_code: bool = False
    needs_child: bool = False
    """It does not reduce to arrays, so a child process goes on running it."""
    fragile: bool = False
    """A damaged file can crash or hang its parser, so even a user's own is read in a child."""
    incidental: bool = False
    """Such a file is often only notes or data beside the model."""


FORMATS = {
    "sb3": Format("Stable-Baselines3 zips", "sb3.reader:read_sb3"),
    "onnx": Format("ONNX files", "graphs.onnx_graph:read_onnx", needs_child=True),
    "state_dict": Format("state dicts", "weights:read_torch_file"),
    "safetensors": Format("safetensors", "weights:read_safetensors"),
    "keras": Format("Keras models", "keras.reader:read_keras", fragile=True),
    "msgpack": Format("Flax msgpack files", "weights:read_msgpack"),
    "pickle": Format("pickles of arrays", "weights:read_pickle", incidental=True),
    "npz": Format("NumPy archives", "weights:read_npz", incidental=True),
    "torch_export": Format(
        "torch.export files", "graphs.torch_graph:read_exported", runs_code=True, needs_child=True
    ),
    "torchscript": Format(
        "TorchScript files", "graphs.probing:read_script", runs_code=True, needs_child=True
    ),
    # No file is told to be this: `module=` makes it of a state dict.
    "module": Format(
        "PyTorch classes (module=)", "module_file:read_module", runs_code=True, needs_child=True
    ),
    "table": Format("JSON policy tables", "tables:read_table", incidental=True),
    "python": Format("Python agents", "", runs_code=True, needs_child=True, incidental=True),
    # Nor this: see `_program`.
    "program": Format("programs", "", runs_code=True, needs_child=True),
}


@dataclass(frozen=True)
class Found:
    bundle: Bundle
    name: str
    kind: str
    data: bytes
    statistics: list[str]
    """The files beside it that look like normalisation statistics."""


def detect(name: str, data: bytes) -> str:
    """A key of FORMATS, `archive`, `statistics`, or words for what else it is."""
    if not data:
        return "empty"
    if data[8:9] == b"{" and int.from_bytes(data[:8], "little") < 2**32:
        return "safetensors"
    if data.startswith(b"PK"):
        return _detect_zip(name, data)
    if ONNX_START.match(data):
        return "onnx"
    if data.startswith(HDF5) and (b"model_config" in data or Path(name).name == KERAS_WEIGHTS):
        return "keras"
    if MSGPACK_START.match(data) and b"float" in data:
        return "msgpack"
    if data.startswith(b"\x80") and data[1:2] in b"\2\3\4\5":
        if LEGACY_TORCH in data[:32]:
            return "state_dict"
        if b"obs_rms" in data or b"VecNormalize" in data or b"RunningMeanStd" in data:
            return "pickle" if _holds_weights(data) else "statistics"
        return "pickle"
    if data[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith((b"{", b"[")):
        statistics = JSON_STATISTICS.search(data) and not WRAPPED_TABLE.search(data)
        # A Keras config may have a variance among the settings of its layers.
        return "statistics" if statistics and b'"class_name"' not in data else "table"
    for start, words in LOOKALIKES.items():
        if data.startswith(start):
            return words
    text = data[:1024].decode(errors="replace")
    if "\0" in text or text.count("\ufffd") > len(text) // 10:
        return f"binary data that starts with the bytes {data[:8].hex(' ')}"
    if name.endswith(".json"):
        # Its reader says where it stops being JSON.
        return "table"
    return "python" if ENTRY_POINT.search(data) or name.endswith(".py") else "plain text"


def _holds_weights(data: bytes) -> bool:
    try:
        tensors = from_tree("pickle", read_pickle(data)).tensors
    except Exception:
        # Whichever reader gets it says what is wrong with it.
        return False
    return any(MATRIX_NAME.search(key) and array.ndim > 1 for key, array in tensors.items())


def _detect_zip(name: str, data: bytes) -> str:
    try:
        archive = Archive(data, name)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return "a damaged zip archive (was it cut short?)"
    names, top = archive.names, top_folder(archive.contents)
    # A package may hold files with any of the names below.
    if {each.removeprefix(top) for each in archive.contents} & PACKAGE_MARKS:
        return "archive"
    folders = {each.partition("/")[0] for each in names}
    inner = {each.partition("/")[2] for each in names}
    if set(names) >= SB3_MEMBERS or (inner >= SB3_MEMBERS and len(folders) == 1):
        return "sb3"
    if KERAS_WEIGHTS in names:
        return "keras"
    if "archive_format" in inner or "serialized_exported_program.json" in names:
        return "torch_export"
    if "data.pkl" in inner:
        return "torchscript" if "constants.pkl" in inner else "state_dict"
    if names and all(each.endswith(".npy") for each in names):
        if any("mean" in each for each in names) and not any(map(MATRIX_NAME.search, names)):
            return "statistics"
        return "npz"
    return "archive"


def find_model(
    source: Path,
    wanted: str | None,
    *,
    isolated: bool,
    module: bool = False,
    encoder: bool = False,
    program: bool = False,
) -> Found:
    """The flags say which of those options are given. The first two name Python files."""
    folder = Folder(source, isolated=isolated)
    # A user's own file would run unconfined, so it is never merely guessed to be a program.
    stance: Program = "yes" if program else "maybe" if isolated else "no"
    found = _search(folder, wanted, module=module, encoder=encoder, program=stance)
    if module and found.kind not in MODULE_WEIGHTS:
        raise BadInput(
            f"module= goes with weights from torch.save or safetensors, but {found.name} is one of "
            f"the {FORMATS[found.kind].title}. Give the weights as the agent, or leave out module."
        )
    return replace(found, kind="module") if module else found


def _search(
    bundle: Bundle,
    wanted: str | None,
    within: str = "",
    *,
    module: bool,
    encoder: bool = False,
    program: Program,
) -> Found:
    names = bundle.contents or bundle.names
    top = top_folder(names)
    wanted = top + wanted if wanted and top + wanted in names else wanted
    if top + MANIFEST in names and wanted in (None, top + MANIFEST):
        return Found(bundle, top + MANIFEST, "program", bundle.read(top + MANIFEST) or b"", [])
    entries = [] if wanted or module or program == "yes" else entry_files(names, bundle.read)
    if len(entries) == 1:
        return Found(bundle, entries[0], "python", bundle.read(entries[0]) or b"", [])
    kinds = {name: detect(name, bundle.read(name) or b"") for name in names}
    models = [name for name, kind in kinds.items() if kind in FORMATS]
    archives = [name for name, kind in kinds.items() if kind == "archive"]
    side_files = {"pickle", "npz", *["python"] * (module or encoder)}
    if len(archives) == 1 and not within and set(map(kinds.get, models)) <= side_files:
        inner = Archive(bundle.read(archives[0]) or b"", archives[0], bundle)
        within = f"the zip archive {archives[0]}"
        found = _search(inner, wanted, within, module=module, program=program)
        if found.kind in ("python", "program") and len(names) > 1:
            beside = next(name for name in names if name != archives[0])
            raise UnreadableAgent(f"{beside} is beside {within}. Put it in that archive.")
        return found
    if program != "no" and not entries and (name := _program(bundle, kinds, wanted, program)):
        return Found(bundle, name, "program", b"", [])
    if module:
        models = [name for name in models if kinds[name] in MODULE_WEIGHTS] or models
    if not models:
        raise _no_model(kinds, within)
    if wanted and wanted not in models:
        raise BadInput(f"model={wanted} names no model here. Choose from: {', '.join(models)}.")
    name = wanted or _only_model(bundle, {name: kinds[name] for name in models})
    statistics = [name for name, kind in kinds.items() if kind == "statistics"]
    return Found(bundle, name, kinds[name], bundle.read(name) or b"", statistics)


def _program(
    bundle: Bundle, kinds: dict[str, str], wanted: str | None, program: Program
) -> str | None:
    """Beside weights, a script is a note on how they were made. A binary is more likely to play."""
    sure, models = program == "yes", [name for name in kinds if kinds[name] in FORMATS]
    if wanted:
        return wanted if wanted in kinds and (sure or wanted not in models) else None
    if sure and len(kinds) == 1:
        return next(iter(kinds))
    starts = EXECUTABLE if sure or not models else ELF
    choices = [name for name in kinds if (bundle.read(name) or b"").startswith(starts)]
    choices = [name for name in choices if not LIBRARY.search(name)]
    if choices and not sure:
        choices += [name for name in models if not FORMATS[kinds[name]].incidental]
    if len(choices) > 1 or (sure and not choices):
        choices = (choices or list(kinds))[:20]
        raise MissingOption(
            f"It is not clear which file plays: {', '.join(choices)}. Say so with model=, or add "
            f'an {MANIFEST} with, say, command = "./bot".',
            "model",
            tuple(choices),
        )
    return next(iter(choices), None)


def _only_model(bundle: Bundle, kinds: dict[str, str]) -> str:
    """Weights beside a Python agent are its own; scripts and JSON beside weights are notes."""
    scripts = [name for name, kind in kinds.items() if kind == "python"]
    entries = [name for name in scripts if ENTRY_POINT.search(bundle.read(name) or b"")]
    mains = [name for name in scripts if name in ("main.py", "submission.py")]
    entries = entries or [name for name in mains if KAGGLE_ENTRY.search(bundle.read(name) or b"")]
    weights = [name for name, kind in kinds.items() if not FORMATS[kind].incidental]
    weights = [name for name in weights if name.removesuffix(".data") not in set(weights) - {name}]
    others = [name for name in kinds if name not in scripts]
    names = entries or weights or others or scripts
    names = [name for name in names if name.rpartition("/")[2] not in COMPANIONS] or names
    if len(names) > 1:
        raise MissingOption(
            f"There are several models: {', '.join(names[:20])}. Say which one plays with "
            "model=, or give them a seat each with team=A+B+C.",
            "model",
            tuple(names),
        )
    return names[0]


def _no_model(kinds: dict[str, str], within: str) -> UnreadableAgent:
    words = {"statistics": "normalisation statistics", "archive": "a zip archive"}
    found = [f"{name} is {words.get(kind, kind)}" for name, kind in list(kinds.items())[:5]]
    return UnreadableAgent(
        f"No model was found{f' in {within}' if within else ''}: "
        f"{'; '.join(found) or 'there are no files'}. "
        f"Arena reads {', '.join(each.title for each in FORMATS.values())}."
    )


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """A damaged file can make a parser raise anything at all."""
    try:
        yield
    except ArenaError:
        raise
    except Exception as error:
        if out_of_memory(error):
            raise UnreadableAgent(f"{what} could not be loaded. {explain(error)}") from None
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:400]
        cause = printable(" ".join(cause.split())).rstrip(".") or type(error).__name__
        raise UnreadableAgent(
            f"{what} could not be read: {cause}. It may be damaged or cut short; save it again."
        ) from None


def read_checkpoint(
    found: Found, game: str, roles: Sequence[Role], options: CheckpointOptions
) -> Checkpoint:
    """`roles` has one for each seat."""
    request = Request(found.bundle, found.name, game, roles, options)
    if found.kind != "table" and not options.sets_normalisation:
        _adopt_statistics(request, found.statistics)
    subject = f"{found.name}, which starts as {FORMATS[found.kind].title} do,"
    with refusing_damage(f"{found.name} with {options.module}" if options.module else subject):
        module, _, function = FORMATS[found.kind].reader.partition(":")
        read = getattr(import_module(f"{__package__}.{module}"), function)
        checkpoint: Checkpoint = read(request, found.data)
    checkpoint.spec.assumptions += request.assumptions

    def read_with(values: dict[str, str]) -> Checkpoint:
        given = CheckpointOptions.model_validate(values).model_dump(include=set(values))
        return read_checkpoint(found, game, roles, options.model_copy(update=given))

    if request.defaults:
        add_readings(checkpoint.spec, request.defaults, read_with)
    return checkpoint


def _adopt_statistics(request: Request, names: list[str]) -> None:
    if len(names) > 1:
        raise MissingOption(
            f"Several files hold normalisation statistics: {', '.join(names)}. "
            "Say which one applies with normalize=.",
            "normalize",
            (*names, "none"),
        )
    if names:
        request.options = request.options.model_copy(update={"normalize": names[0]})
        request.assume(
            f"Observations are normalised as {names[0]} says. Set normalize=none to ignore it."
        )
