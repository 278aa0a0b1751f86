"""Reads the pages of a `LocalArena` as a browser without scripts would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from fastapi.testclient import TestClient

from arena.api.context import SIGN_IN_COOKIE
from arena.reports.entries import LeaderboardEntry, rank_entries
from arena.reports.leaderboard import Leaderboard
from arena.reports.payoffs import Payoffs
from arena.services.accounts.tokens import identify, issue_token

VOID = {"meta", "link", "img", "input", "br"}


def board_of(size):
    entries = [
        LeaderboardEntry(
            name=f"agent {place}",
            elo=-10.0 * place,
            elo_interval=(-10.0 * place - 4, -10.0 * place + 4),
            alpha_rank=float(place == 3),
            pool=0,
        )
        for place in range(size)
    ]
    matrix = [[(column - row) / (2 * size) for column in range(size)] for row in range(size)]
    payoffs = Payoffs(agents=[entry.name for entry in entries], matrix=matrix)
    return Leaderboard(
        kind="pairwise",
        game=None,
        ranked_by="elo",
        entries=rank_entries(entries, "elo"),
        payoffs=payoffs,
    )


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def all(self, tag=None, **attributes):
        """Descendants; `class_="a"` matches one class of several, and True any value."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and all(child._has(*a) for a in attributes.items()):
                    found.append(child)
                found += child.all(tag, **attributes)
        return found

    def one(self, tag=None, **attributes):
        found = self.all(tag, **attributes)
        assert found, f"No {tag or 'element'} with {attributes} in: {self.text[:500]}"
        return found[0]

    def link(self, label):
        return next(link["href"] for link in self.all("a") if link.text == label)

    @property
    def raw_text(self):
        parts = (c if isinstance(c, str) else c.raw_text for c in self.children)
        return "" if self.tag == "script" else "".join(parts)

    @property
    def text(self):
        return " ".join(self.raw_text.split())

    @property
    def rows(self):
        """The cells of the first table's body, as text."""
        rows = self.one("tbody").all("tr")
        return [[c.text for c in row.children if isinstance(c, Element)] for row in rows]

    def __getitem__(self, name):
        return self.attributes[name]

    def _has(self, name, wanted):
        name = name.rstrip("_").replace("_", "-")
        if name not in self.attributes:
            return False
        value = self.attributes[name] or ""
        return wanted is True or wanted in (value.split() if name == "class" else [value])


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, dict(attributes)))
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        while tag not in VOID and self.open.pop().tag != tag:
            pass

    def handle_data(self, data):
        self.open[-1].children.append(data)


class Visitor:
    """Signed in with a cookie as the owner of an `Api`'s token, if it has one."""

    def __init__(self, arena, api=None):
        self.client = TestClient(arena.client.app)
        if header := (api or arena).headers.get("Authorization"):
            with arena.site.database.writing() as db:
                viewer = identify(db, arena.site, header.removeprefix("Bearer "), kind="api")
                secret = issue_token(db, user_id=viewer.id, kind="browser", site=arena.site)
            self.client.cookies.set(SIGN_IN_COOKIE, secret)

    def get(self, path, status=200):
        return self._read(self.client.get(path), status)

    def submit(self, form, status=200, *, to=None, files=None, **typed):
        """Sends what the form holds, with these fields changed."""
        data = {}
        for box in form.all("input", name=True):
            kind = box.attributes.get("type")
            if kind != "file" and (
                kind not in ("radio", "checkbox") or "checked" in box.attributes
            ):
                data.setdefault(box["name"], []).append(box.attributes.get("value", ""))
        for select in form.all("select"):
            option = (select.all("option", selected=True) or select.all("option"))[0]
            data.setdefault(select["name"], []).append(option.attributes.get("value", option.text))
        response = self.client.post(to or form["action"], data=data | typed, files=files)
        return self._read(response, status)

    def _read(self, response, status):
        parser = _Parser()
        parser.feed(response.text)
        page = parser.open[0]
        assert response.status_code == status, page.text
        assert response.headers["content-type"].startswith("text/html")
        page.attributes["path"] = response.url.path
        _require_inert(page)
        return page


def _require_inert(page):
    """No page has an inline script or style, or loads anything from another host."""
    for element in page.all():
        assert element.tag != "style"
        assert not [name for name in element.attributes if name == "style" or name[:2] == "on"]
        if element.tag == "script":
            assert "src" in element.attributes or element["type"] == "application/json"
        for name in {"src", "href", "action"} & element.attributes.keys():
            assert element[name][:1] in "/#"
            assert not element[name].startswith("//")
