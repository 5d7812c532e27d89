"""LAMMPS data files in the layout that pysimm reads and writes.

Values are kept as written, with their comments, in which pysimm keeps the names of types.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.errors import PolyscoutError

# The header's count that each section's length must match.
_COUNTED_BY = {
    "Masses": "atom types",
    "Pair Coeffs": "atom types",
    "Atoms": "atoms",
    "Velocities": "atoms",
    **{
        f"{kind} Coeffs": f"{kind.lower()} types"
        for kind in ("Bond", "Angle", "Dihedral", "Improper")
    },
    **{name: name.lower() for name in ("Bonds", "Angles", "Dihedrals", "Impropers")},
}


class Line(NamedTuple):
    values: tuple[str, ...]
    comment: str = ""

    @classmethod
    def of(cls, *values: float | str, comment: str = "") -> "Line":
        return cls(tuple(f"{v:.10g}" if isinstance(v, float) else str(v) for v in values), comment)

    def __str__(self) -> str:
        return " ".join(self.values) + (f" # {self.comment}" if self.comment else "")


@dataclass
class DataFile:
    title: str
    header: list[Line] = field(default_factory=list)
    sections: dict[str, list[Line]] = field(default_factory=dict)
    styles: dict[str, str] = field(default_factory=dict)  # The comment after a section's name.

    def count(self, name: str) -> int:
        """A number from the header, such as that of `atoms` or `bond types`."""
        named = (line.values[0] for line in self.header if " ".join(line.values[1:]) == name)
        return int(next(named, 0))

    def table(self, section: str) -> NDArray[np.float64]:
        return np.array([line.values for line in self.sections[section]], float)

    def text(self) -> str:
        parts = [self.title, "\n".join(map(str, self.header))]
        for name, lines in self.sections.items():
            parts += [str(Line((name,), self.styles.get(name, ""))), "\n".join(map(str, lines))]
        return "\n\n".join(parts) + "\n"

    def write(self, path: str | Path) -> None:
        Path(path).write_text(self.text(), encoding="utf-8")

    @classmethod
    def read(cls, path: str | Path) -> "DataFile":
        title, *rest = Path(path).read_text(encoding="utf-8").splitlines() or [""]
        data = cls(title)
        lines = data.header
        for text in rest:
            content, _, comment = text.partition("#")
            line = Line(tuple(content.split()), comment.strip())
            if line.values and line.values[0][0].isalpha():
                name = " ".join(line.values)
                lines = data.sections[name] = []
                data.styles |= {name: line.comment} if line.comment else {}
            elif line.values:
                lines.append(line)
        if not data.count("atoms"):
            raise PolyscoutError(f"{path} is no LAMMPS data file: its header counts no atoms.")
        for name, counted in _COUNTED_BY.items():
            found, promised = len(data.sections.get(name, ())), data.count(counted)
            if found != promised and (name in data.sections or name.lower() == counted):
                raise PolyscoutError(
                    f"{path} promises {promised} {counted} but has {found} lines under {name}. "
                    "Is it complete?"
                )
        return data
