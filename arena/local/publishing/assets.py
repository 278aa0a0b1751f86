"""The server's own styles and replay viewer, packed into a file each for a static site."""

import json
import posixpath
import re

from arena.settings import bundled

STATIC = bundled("web") / "static"
SHEETS = ("theme", "base", "components", "viewer", "static_site")
MODULES = ("dom.js", "timing.js", "viewer/*.js", "drawings/**/*.js", "pages/replay.js")
RELATIVE_IMPORT = re.compile(r'\bfrom "(\.[^"]+)"')
# Browsers load no module from a page that was opened as a file, but they do from its import map.
LOADER = """{
  const imports = {};
  for (const [name, source] of Object.entries(%s)) {
    imports[name] = `data:text/javascript;charset=utf-8,${encodeURIComponent(source)}`;
  }
  const map = { type: "importmap", textContent: JSON.stringify({ imports }) };
  document.head.append(Object.assign(document.createElement("script"), map));
  import("arena/pages/replay.js");
}
"""


def stylesheet() -> str:
    """What the drawings share comes first, as their `@import` would have it."""
    shared, own = (sorted(STATIC.glob(f"drawings/{each}")) for each in ("*/*.css", "*.css"))
    sheets = [*(STATIC / "css" / f"{name}.css" for name in SHEETS), *shared, *own]
    return re.sub(r"(?m)^@import .*\n", "", "".join(s.read_text("utf-8") for s in sheets))


def script() -> str:
    names = (path.relative_to(STATIC) for each in MODULES for path in sorted(STATIC.glob(each)))
    return LOADER % json.dumps({f"arena/{n.as_posix()}": _module(n.as_posix()) for n in names})


def drawing_module(drawing: str | None) -> str | None:
    """None for a game without a drawing here, which is then shown as text."""
    known = {path.stem for path in STATIC.glob("drawings/*.js")}
    return f"arena/drawings/{drawing}.js" if drawing in known else None


def _module(name: str) -> str:
    def mapped(found: re.Match[str]) -> str:
        target = posixpath.join("arena", posixpath.dirname(name), found[1])
        return f'from "{posixpath.normpath(target)}"'

    return RELATIVE_IMPORT.sub(mapped, (STATIC / name).read_text("utf-8"))
