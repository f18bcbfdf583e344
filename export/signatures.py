"""The export's signatures. Each converts its inputs and calls the one graph that `predict` runs."""

from __future__ import annotations

from typing import Any

from ..core.graphs import refuse, traced
from ..core.lazy import Tensor, Tensors, tf
from ..readers.cells import BOOLEAN, MISSING_NUMBER, NUMBER
from ..readers.lists import VECTOR_EDGES, VECTOR_GAPS
from .examples import read_examples
from .names import input_names
from .served import Served

DEFAULT = "serving_default"


class Signatures:
    """Traces the signatures of one model."""

    def __init__(self, served: Served, graph: Any) -> None:
        self.head, self.sources, self.graph = served.head, served.transform.sources, graph
        self.names = input_names(self.sources.names)

    def describe(self, column: str) -> dict[str, Any]:
        """What a client sends for a column."""
        spec = self._spec(column)
        described = {"name": spec.name, "dtype": spec.dtype.name}
        if spec.shape.rank == 2:
            described["width"] = spec.shape[1]
        if column in self.sources.delimiters:
            described["delimiter"] = self.sources.delimiters[column]
        if column in self.sources.images:
            described["content"] = "image"
        return described

    def all(self) -> dict[str, Any]:
        """Every signature by name."""
        text = [tf.TensorSpec([None], tf.string, name) for name in self.names.values()]
        signatures = {DEFAULT: traced(self.from_columns, *map(self._spec, self.names))}
        signatures["from_strings"] = traced(self.from_columns, *text)
        from_examples = traced(self._from_examples, tf.TensorSpec([None], tf.string))
        for name in from_examples.structured_outputs:
            spec = tf.TensorSpec([None], tf.string, "examples" if name == "predict" else "inputs")
            signatures[name] = traced(lambda inputs, name=name: from_examples(inputs)[name], spec)
        return signatures

    def _spec(self, column: str) -> Any:
        """A column that is read in several ways travels as strings."""
        sources, name = self.sources, self.names[column]
        is_text = column in sources.strings or column in sources.images
        if is_text or (column in sources.numbers and column in sources.vectors):
            return tf.TensorSpec([None], tf.string, name)
        shape = [None, sources.vectors[column]] if column in sources.vectors else [None]
        return tf.TensorSpec(shape, tf.float64, name)

    def from_columns(self, *tensors: Tensor) -> Tensors:
        """The outputs, from a tensor for each source."""
        return self.head.served(self._outputs_of(dict(zip(self.names, tensors, strict=True))))

    def _from_examples(self, examples: Tensor) -> dict[str, Tensors]:
        delimiters = dict.fromkeys(self.sources.vectors, ",") | self.sources.delimiters
        cells = tf.unstack(read_examples(examples, list(self.names), delimiters), axis=1)
        columns = dict(zip(self.names, cells, strict=True))
        return self.head.example_signatures(self._outputs_of(columns))

    def _outputs_of(self, columns: Tensors) -> Tensors:
        rows = tf.shape(next(iter(columns.values())))[0]

        def stacked(names: list[str], dtype: Any) -> Tensor:
            if not names:
                return tf.zeros([rows, 0], dtype)
            return tf.stack([columns[name] for name in names], axis=1)

        strings = stacked(self.sources.strings, tf.string)
        vectors = {
            name: _vectors(columns[name], name, width)
            for name, width in self.sources.vectors.items()
        } | {name: columns[name] for name in self.sources.images}
        if spelled := [name for name in self.sources.numbers if columns[name].dtype == tf.string]:
            parsed = _numbers(stacked(spelled, tf.string), spelled)
            columns = columns | dict(zip(spelled, tf.unstack(parsed, axis=1), strict=True))
        return self.graph(stacked(self.sources.numbers, tf.float64), strings, vectors)


def _numbers(cells: Tensor, names: list[str]) -> Tensor:
    """A `[batch, columns]` matrix of numbers, from their plain spellings."""
    cells = tf.strings.lower(tf.strings.strip(cells))
    missing = tf.strings.regex_full_match(cells, MISSING_NUMBER)
    is_boolean = tf.strings.regex_full_match(cells, BOOLEAN)
    wrong = ~(missing | is_boolean | tf.strings.regex_full_match(cells, NUMBER))
    with tf.control_dependencies([refuse(wrong, names, "a number")]):
        cells = tf.where(is_boolean, tf.where(cells == "true", "1", "0"), cells)
        return tf.strings.to_number(tf.where(missing, "nan", cells), tf.float64)


def _vectors(cells: Tensor, name: str, width: int) -> Tensor:
    if cells.dtype != tf.string:
        return cells
    cells = tf.strings.regex_replace(cells, VECTOR_EDGES, "")
    cells = tf.strings.regex_replace(cells, VECTOR_GAPS, ",")
    cells = tf.where(tf.strings.regex_full_match(cells, MISSING_NUMBER), "," * (width - 1), cells)
    commas = tf.strings.length(tf.strings.regex_replace(cells, "[^,]+", ""))
    with tf.control_dependencies(
        [refuse((commas != width - 1)[:, None], [name], f"{width} numbers")]
    ):
        # The comma in front keeps an empty string from giving no piece at all.
        pieces = tf.raw_ops.StringSplitV2(input="," + cells, sep=",").values
    elements = tf.reshape(tf.reshape(pieces, [-1, width + 1])[:, 1:], [-1, 1])
    return tf.reshape(_numbers(elements, [name]), [-1, width])
