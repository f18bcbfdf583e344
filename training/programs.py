"""Reusing what XLA has compiled.

TensorFlow keeps every compiled function until the process ends, and finds it only by name. Calling
an earlier function of the same structure with new variables saves the time and the memory.
"""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass
class _Program:
    graph: Any
    function: Any

    @cached_property
    def structure(self) -> bytes:
        library = {f.signature.name: f for f in self.graph.as_graph_def().library.function}
        return _structure(self.function.definition, library)


_recent: deque[_Program] = deque(maxlen=16)


def reusing(concrete: Any) -> Callable[..., Any]:
    """A callable that does what `concrete` does. `concrete` itself must not be called again."""
    captures, new = concrete.captured_inputs, _Program(concrete.graph, concrete.inference_fn)
    program = next((old for old in list(_recent) if old.structure == new.structure), new)
    if program is new:
        concrete.graph.function_captures.clear()  # the program must not keep a model alive
        _recent.append(program)
    return lambda *arguments: program.function.call_with_captures(arguments, {}, captures)


def _structure(function: Any, library: dict[str, Any]) -> bytes:
    """A digest of a `FunctionDef`'s ops, constants, shapes and wiring, but not its names."""
    signature, digest = function.signature, hashlib.sha256()
    named = [*signature.input_arg, *function.node_def]
    number = {item.name: position for position, item in enumerate(named)}

    def add(*parts: object) -> None:
        digest.update(repr(parts).encode())

    def source(name: str) -> tuple[object, ...]:
        node, _, output = name.removeprefix("^").partition(":")
        return name.startswith("^"), number[node], output

    for position, argument in enumerate(signature.input_arg):
        shapes = function.arg_attr[position].attr["_output_shapes"]
        add(argument.type, str(shapes), [str(handle) for handle in argument.handle_data])
    for node in function.node_def:
        add(node.op, node.device, sorted(map(source, (n for n in node.input if n[0] == "^"))))
        add([source(name) for name in node.input if name[0] != "^"])
        for key, value in sorted(node.attr.items()):
            if value.HasField("func"):
                add(key, _structure(library[value.func.name], library))
            elif value.list.func:
                add(key, [_structure(library[each.name], library) for each in value.list.func])
            elif key not in ("_class", "_gradient_op_type"):  # these hold only names
                add(key, value.SerializeToString(deterministic=True))
    add([source(function.ret[output.name]) for output in signature.output_arg])
    add(sorted(number[name] for name in function.control_ret.values()))
    return digest.digest()
