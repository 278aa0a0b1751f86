"""A JavaScript driver under Node.js, with a package from npm in an environment of its own."""

import json
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from arena.errors import MissingExtra
from arena.games.children.programs import Program, environment_folder, shell_path
from arena.games.optional import Missing

SERVE = Path(__file__).with_name("serve.mjs")
INSTALL_NODE = {"darwin": "brew install node", "win32": "winget install OpenJS.NodeJS.LTS"}.get(
    sys.platform, "sudo apt-get install nodejs npm"
)


@dataclass(frozen=True)
class NodePackage:
    environment: str
    name: str
    version: str
    """No other will do, since stored matches might not replay under it."""

    def missing(self) -> Missing | None:
        absent, commands = [], []
        if not shutil.which("node"):
            absent.append("Node.js")
            commands.append(INSTALL_NODE)
        if (found := self._installed_version()) != self.version:
            absent.append(
                f"{self.name} {self.version}" + (f" in place of {found}" if found else "")
            )
            commands.append(self._install_command())
        return Missing(" and ".join(absent), " && ".join(commands)) if absent else None

    def program(self, title: str, driver: Path) -> Program:
        """The driver finds the package's `node_modules` in `NODE_PATH`."""
        if lack := self.missing():
            raise MissingExtra(lack.explain(title))
        command = (str(shutil.which("node")), str(SERVE), str(driver))
        program = Program(title, command, f"Run: {self._install_command()}")
        path = "NODE_PATH", str(self._modules)
        return replace(program, variables=(*program.variables, path))

    @property
    def _modules(self) -> Path:
        return environment_folder(self.environment) / "node_modules"

    def _install_command(self) -> str:
        """It runs none of the packages' scripts, and so compiles nothing."""
        place = shell_path(environment_folder(self.environment))
        flags = "--save-exact --ignore-scripts --omit=optional"
        return f"npm install --prefix {place} {flags} {self.name}@{self.version}"

    def _installed_version(self) -> str | None:
        manifest = self._modules / self.name / "package.json"
        try:
            return str(json.loads(manifest.read_bytes())["version"])
        except (OSError, ValueError, KeyError):
            return None
