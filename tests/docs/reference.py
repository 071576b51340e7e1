"""Write docs/plugin-reference.md from the plugins' classes: `python tests/docs/reference.py`."""

from pathlib import Path

from scriptsim.plugin import describing
from scriptsim.plugin.registry import KINDS, registry

PAGE = Path(__file__).parents[2] / "docs" / "plugin-reference.md"
TOP = """# Plugin reference

Each heading is a scenario key or a command. A lone value sets a plugin's first option. `scriptsim plugins NAME` prints
the same, and `python tests/docs/reference.py` writes this page from the classes.
"""


def describe(found):
    options = [
        f"  - `{option.name}`: {option.type}, {'' if option.default == 'required' else 'default '}"
        f"{option.default.replace('null', 'none')}. {option.meaning}".rstrip()
        for option in describing.options(found)
    ]
    return "\n".join([f"- **`{found.name}`** {' '.join(describing.about(found).split())}", *options])


def reference():
    sections = [
        f"## {kind}\n\n" + "".join(f"{describe(found)}\n" for found in bundled)
        for kind in KINDS
        if (bundled := [found for found in registry().all(kind) if found.source.startswith("scriptsim")])
    ]
    return "\n".join([TOP, *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
