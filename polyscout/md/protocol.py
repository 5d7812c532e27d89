"""What a simulation protocol must provide, and what it gives back."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from polyscout.chem.identity import Structure
from polyscout.settings import Settings


class Stage(NamedTuple):
    """One call of LAMMPS. It ends by writing the checkpoint from which the next one starts."""

    name: str
    script: str
    steps: int


class Outcome(Settings):
    value: float
    stderr: float
    problems: tuple[str, ...] = ()  # Why the value cannot be trusted.
    details: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @property
    def converged(self) -> bool:
        return not self.problems


class Protocol(Settings):
    """Settings, and functions that see nothing but them and the run's folder."""

    name: ClassVar[str]
    measures: ClassVar[str]  # The property.
    reported: ClassVar[dict[str, type]]  # The details that are shown beside the value.

    @abstractmethod
    def cost(self, structure: Structure) -> tuple[float, float]:
        """The least and the most CPU seconds to expect. Raises ValueError if it cannot run."""

    @abstractmethod
    def least_steps(self) -> int:
        """For showing progress."""

    @abstractmethod
    def write(self, structure: Structure) -> dict[str, str]:
        """The files that the first stage needs. Raises ValueError if it cannot run."""

    @abstractmethod
    def next_stage(self, folder: Path, finished: list[str]) -> Stage | None:
        """None once there is enough to analyse."""

    @abstractmethod
    def analyse(self, folder: Path, finished: list[str]) -> Outcome:
        """Also draws the run's plots into its folder."""
