"""Progress on standard error, in which text from the data stays text."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


@dataclass
class Notes:
    """The choices made for the user. They are printed as they are made, and saved."""

    verbose: bool = True
    lines: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        """Record one choice."""
        self.lines.append(printable(line).replace("\n", "\\n"))
        if self.verbose:
            print(self.lines[-1], file=sys.stderr)
