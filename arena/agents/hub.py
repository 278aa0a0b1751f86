"""`hf:OWNER/REPO/FILE`: downloads an agent from the Hugging Face Hub, with its side files.

The files are gathered in a folder of their own, as an upload's are. That folder is all that
their confined child may read, and all that `arena submit` sends.
"""

import hashlib
import posixpath
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import errors

from arena.errors import BadInput

ADDRESS = re.compile(
    r"(?://)?(?P<repo>[^/@]+/[^/@]+)(?:@(?P<early>[^/]+))?/(?P<file>[^@]*[^@/])(?:@(?P<late>.+))?"
)
SIDE_FILES = {
    ".onnx": ("{name}.data", "{name}_data"),
    ".zip": ("vec_normalize.pkl", "vecnormalize.pkl"),
}
FILE_OPTIONS = ("normalize", "module", "encoder")
"""Each names a file; the last two go on with a colon and a name in it."""


def download(address: str, options: Mapping[str, Any]) -> tuple[Path, dict[str, Any]]:
    """The file in its folder, and the options with the files named as they are there."""
    parts = ADDRESS.fullmatch(address)
    if not parts or (parts["early"] and parts["late"]) or not _is_inside(parts["file"]):
        raise BadInput(
            f"hf:{address} does not name a file. Write hf:OWNER/REPO/FILE, and after it "
            "@REVISION for a branch, tag or commit."
        )
    file = parts["file"]
    folder, name = posixpath.split(file)
    repository = _Repository(parts["repo"], parts["early"] or parts["late"])
    if (main := repository.fetch(file)) is None:
        raise BadInput(
            f"The repository {parts['repo']} has no file {file}. Check its path under Files on "
            "the repository's page."
        )
    # The cache has a folder for each commit. Side files come from the same one.
    repository.commit = main.parents[file.count("/")].name
    files, options = {name: main}, dict(options)
    for pattern in SIDE_FILES.get(main.suffix, ()):
        side = pattern.format(name=name)
        if not (side.endswith(".pkl") and {"normalize", "obs_mean"} & options.keys()) and (
            found := repository.fetch(posixpath.join(folder, side))
        ):
            files[side] = found
    for option in FILE_OPTIONS:
        if isinstance(value := options.get(option), str) and value != "none":
            wanted = re.sub(r":[\w.]+$", "", value)
            found = _option_file(repository, folder, option, wanted)
            if files.setdefault(found.name, found) != found:
                raise BadInput(f"{option}= names a second file called {found.name}. Rename it.")
            options[option] = found.name + value.removeprefix(wanted)
    # Side files may look like models too. In a zip, model= names a member instead.
    if len(files) > 1 and main.suffix != ".zip":
        options.setdefault("model", name)
    return _gather(files) / name, options


def _is_inside(path: str) -> bool:
    return not {"", ".", ".."} & set(re.split(r"[/\\]", path))


class _Repository:
    def __init__(self, name: str, revision: str | None) -> None:
        self.name, self.revision = name, revision
        self.commit: str | None = None

    def fetch(self, file: str) -> Path | None:
        """None if the repository has no such file."""
        revision = self.commit or self.revision
        # A commit never gains a file, so what was missing needs no network to stay missing.
        if self.commit and (
            huggingface_hub.try_to_load_from_cache(self.name, file, revision=revision)
            is huggingface_hub._CACHED_NO_EXIST
        ):
            return None
        try:
            return Path(huggingface_hub.hf_hub_download(self.name, file, revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except (OSError, ValueError, httpx2.HTTPError, errors.XetDownloadError) as error:
            raise BadInput(self._explain(file, error)) from None

    def _explain(self, file: str, error: BaseException) -> str:
        sign_in = "sign in with `hf auth login`, or set HF_TOKEN"
        match error:
            case errors.GatedRepoError():
                return f"{self.name} is gated. Ask for access on its page, and {sign_in}."
            case errors.RepositoryNotFoundError():
                return (
                    f"The Hugging Face Hub has no model repository {self.name} that you may read. "
                    f"Check its name; if it is private, {sign_in}."
                )
            case errors.RevisionNotFoundError():
                return f"The repository {self.name} has no branch, tag or commit {self.revision}."
            case errors.HFValidationError():
                return f"{self.name} cannot be a repository's name. Write hf:OWNER/REPO/FILE."
        cause = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".")
        return (
            f"{file} of {self.name} is not in the cache, and could not be downloaded: {cause}. "
            "Check the network, HF_ENDPOINT and HF_HUB_OFFLINE."
        )


def _option_file(repository: _Repository, folder: str, option: str, wanted: str) -> Path:
    """The user's own file, or else the one beside the model, or else from the repository's top."""
    if (local := Path(wanted).expanduser()).is_file():
        return local
    for path in dict.fromkeys([posixpath.normpath(posixpath.join(folder, wanted)), wanted]):
        if _is_inside(path) and (found := repository.fetch(path)):
            return found
    raise BadInput(
        f"{option}= names {wanted}, which is neither on this machine nor in the repository "
        f"{repository.name}. Check its path."
    )


def _gather(files: Mapping[str, Path]) -> Path:
    """The cache holds links to files elsewhere, which a confined child could not follow."""
    real = {name: path.resolve() for name, path in sorted(files.items())}
    identity = [(name, str(path), path.stat().st_mtime_ns) for name, path in real.items()]
    home = huggingface_hub.cached_assets_path("arena", "agents")
    folder = home / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            for name, path in real.items():
                shutil.copyfile(path, draft / name)
            with suppress(OSError):  # Another process was quicker.
                draft.rename(folder)
    return folder
