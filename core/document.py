"""YAML documents that remember where each key was written.

Scalars stay text, exactly as typed, and the declaration that receives one converts it. So `1e-3`
is a number where a number is wanted, and `NO` or `010` are never anything but themselves.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from .errors import ConfigError, KeyPath, quote

COMMAND_LINE = "--set"
MAX_BYTES = 16 << 20
MAX_VALUES = 1_000_000
MAX_DEPTH = 32

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_BACKSLASHES = "put a path with backslashes in single quotes"


@dataclass
class Document:
    """Nested dicts, lists and strings, with the place of each key."""

    values: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    places: dict[KeyPath, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Document:
        """Parse a YAML file. Nothing in it is ever run."""
        document = cls(name=str(path))
        try:
            with path.open("rb") as stream:
                source = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise ConfigError(f"cannot read the config: {error.strerror}", (), str(path)) from None
        if len(source) > MAX_BYTES:
            raise ConfigError(f"a config holds at most {MAX_BYTES >> 20} MiB", (), str(path))
        root = _compose(source, str(path))
        if not isinstance(root, yaml.MappingNode):
            raise ConfigError("expected keys such as `data:` and `head:`", (), str(path))
        document.values = document._convert(root, (), None)
        return document

    def set(self, assignment: str) -> None:
        """Apply one `KEY.PATH=VALUE` override, whose value is YAML."""
        key, equals, text = assignment.partition("=")
        if not (key and equals):
            raise ConfigError(f"expected KEY=VALUE, found {quote(assignment)}", (), COMMAND_LINE)
        parent, path, rest = self.values, (), key.strip()
        while True:
            step, rest = _next_key(parent, rest, path)
            path = (*path, step)
            if not rest:
                break
            child = parent[step] if isinstance(parent, list) else parent.get(step)
            if not isinstance(child, dict | list):
                # `estimator: dnn` is short for `{type: dnn}`, and an override keeps that type.
                child = parent[step] = {} if child in (None, "auto") else {"type": child}
            self.places.setdefault(path, COMMAND_LINE)
            parent = child
        self.places = {p: place for p, place in self.places.items() if p[: len(path)] != path}
        self.places[path] = COMMAND_LINE
        if not text.lstrip().startswith(("[", "{", "'", '"')):
            # A bare value such as `>50K` or `a: b` is meant as typed, not as YAML syntax.
            parent[step] = None if text.strip() in ("", "null", "~") else text.strip()
        else:
            parent[step] = self._convert(_compose(text, COMMAND_LINE), path, COMMAND_LINE)

    def place(self, path: KeyPath) -> str:
        """Where the key at `path`, or else its nearest parent, was written."""
        while path and path not in self.places:
            path = path[:-1]
        return self.places.get(path, self.name)

    def path(self, key: KeyPath, text: str, folder: Path) -> Path:
        """The path written at `key`, which starts at `folder` unless it was given with `--set`."""
        place = self.place(key)
        if any(character < " " for character in text):
            # Between double quotes, the `\t` of `data\train.csv` is a tab.
            problem = f"found {quote(text)}; {_BACKSLASHES}"
            raise ConfigError(f"expected a path without control characters, {problem}", key, place)
        start = Path() if place == COMMAND_LINE else folder
        return (start / Path(text.replace("\\", "/")).expanduser()).absolute()

    def _convert(self, node: Any, path: KeyPath, place: str | None) -> Any:
        if node.tag not in (*yaml.SafeLoader.yaml_constructors, "tag:yaml.org,2002:value"):
            raise ConfigError(f"tags are not supported, found {node.tag}", path, self.place(path))
        if isinstance(node, yaml.ScalarNode):
            if not node.style and ":\u00a0" in node.value:
                problem = "a no-break space follows the colon; type an ordinary space instead"
                raise ConfigError(problem, path, place or self._line(node))
            in_list = isinstance(path[-1], int)
            return None if node.tag == _NULL and not in_list else node.value
        if isinstance(node, yaml.SequenceNode):
            items = enumerate(node.value)
            return [self._child(item, item, (*path, i), place) for i, item in items]
        merged, written = {}, {}
        for key, value in node.value:
            if key.tag == _MERGE and isinstance(value, yaml.MappingNode):
                merged |= self._child(key, value, (*path, "<<"), place)
            elif not isinstance(key, yaml.ScalarNode):
                raise ConfigError("expected a plain key", path, place or self._line(key))
            elif key.value in written:
                problem = (
                    f"this key appears twice; the first is at {self.place((*path, key.value))}"
                )
                raise ConfigError(problem, (*path, key.value), place or self._line(key))
            else:
                written[key.value] = self._child(key, value, (*path, key.value), place)
        return merged | written

    def _child(self, key: Any, value: Any, path: KeyPath, place: str | None) -> Any:
        self.places[path] = place or self._line(key)
        return self._convert(value, path, place)

    def _line(self, node: Any) -> str:
        return f"{self.name}, line {node.start_mark.line + 1}"


def dump(values: Mapping[str, Any], one_per_line: bool = False) -> str:
    """YAML that `Document.read` gives back unchanged."""
    flow = False if one_per_line else None
    style = {"default_flow_style": flow, "allow_unicode": True, "width": 100}
    return yaml.dump(dict(values), Dumper=_Dumper, sort_keys=False, **style)


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> Any:
        # Unescaped, U+0085 reads back as a space, and a no-break space as a typing mistake.
        text = getattr(self.event, "value", "")
        return '"' if "\x85" in text or ":\u00a0" in text else super().choose_scalar_style()


def _compose(source: bytes | str, name: str) -> Any:
    try:
        root = yaml.compose(source, yaml.SafeLoader)
        _measure(root, {}, name)
        return root
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = ""
        if "'\\t'" in str(error.problem):
            hint = "; indent with spaces, not tabs"
        elif "block scalar" in str(error.context):
            hint = "; put a value that starts with > or | in quotes"
        elif "double-quoted" in str(error.context):
            hint = f"; {_BACKSLASHES}"
        raise ConfigError(f"not valid YAML: {error.problem}{hint}", (), name + line) from None
    except yaml.YAMLError as error:
        problem = str(error).splitlines()[0]
        raise ConfigError(f"not UTF-8 text: {problem}", (), name) from None
    except RecursionError:
        raise ConfigError(f"a config holds at most {MAX_DEPTH} levels", (), name) from None


def _measure(node: Any, seen: dict[int, tuple[int, int, int]], name: str) -> tuple[int, int, int]:
    """The values, characters and levels that a node expands to, without expanding its aliases."""
    if not isinstance(node, yaml.CollectionNode):
        return 1, len(node.value) if node else 0, 0
    if id(node) not in seen:
        is_list = isinstance(node, yaml.SequenceNode)
        children = node.value if is_list else [part for pair in node.value for part in pair]
        sizes = [(1, 0, 0), *(_measure(child, seen, name) for child in children)]
        values, characters, levels = zip(*sizes, strict=True)
        size = seen[id(node)] = sum(values), sum(characters), max(levels) + 1
        if size[0] > MAX_VALUES or size[1] > MAX_BYTES or size[2] > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, {MAX_BYTES >> 20} MiB and {MAX_DEPTH} levels"
            raise ConfigError(f"a config holds at most {limits}, with aliases expanded", (), name)
    return seen[id(node)]


def _next_key(parent: Any, dotted: str, path: KeyPath) -> tuple[Any, str]:
    """Split the first key off a dotted path. A key that exists may itself hold dots."""
    first, _, rest = dotted.partition(".")
    if isinstance(parent, list):
        if not (first.isdecimal() and int(first) < len(parent)):
            problem = f"expected a position below {len(parent)}, found {quote(first)}"
            raise ConfigError(problem, path, COMMAND_LINE)
        return int(first), rest
    existing = [key for key in parent if f"{dotted}.".startswith(f"{key}.")]
    key = max(existing, key=len, default=first)
    return key, dotted[len(key) + 1 :]
