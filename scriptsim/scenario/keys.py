"""Dotted keys, such as `cast."Dr. Hilty".label`."""

import re

from scriptsim.plugin.options import Fault

PART = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')
DOTTED = re.compile(rf"(?:{PART.pattern})(?:\.(?:{PART.pattern}))*")


def split_key(key: str) -> list[str]:
    if not DOTTED.fullmatch(key):
        raise Fault(f'{key!r} is not a dotted key. Quote a part that holds a dot: cast."Dr. Hilty".label')
    return [bare.strip() or quoted.replace('""', '"') for quoted, bare in PART.findall(key)]


def join_key(*parts: str) -> str:
    return ".".join(part if re.fullmatch(r'[^."\s]([^."]*[^."\s])?', part) else _quoted(part) for part in parts)


def _quoted(part: str) -> str:
    return '"' + part.replace('"', '""') + '"'
