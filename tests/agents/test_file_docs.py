import re
from pathlib import Path

from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.limits import Limits
from arena.agents.python.agent import PythonOptions

DOCS = Path(__file__).parents[2] / "docs"


def test_every_limit_is_documented_with_its_default():
    page = (DOCS / "confinement.md").read_text()
    rows = dict(re.findall(r"^\| `ARENA_(\w+)` \| `?(\w+)`? \|", page, re.MULTILINE))
    defaults = {name.upper(): str(field.default) for name, field in Limits.model_fields.items()}
    assert rows == defaults | {"CHILDREN_MEMORY_MB": "Half", "MAX_TIME_BANK_SECONDS": "600"}


def test_every_option_is_documented():
    for page, model in (("checkpoints.md", CheckpointOptions), ("python-agents.md", PythonOptions)):
        text = (DOCS / page).read_text()
        assert [name for name in model.model_fields if f"`{name}`" not in text] == []
