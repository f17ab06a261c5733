"""The code that docs/migration.md tells an application to copy, taken from that page."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "migration.md"


def recipe(name, mentioning=""):
    blocks = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text())
    (code,) = (block for block in blocks if f"def {name}(" in block and mentioning in block)
    exec(code, namespace := {})
    return namespace[name]
