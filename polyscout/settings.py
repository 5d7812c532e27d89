"""The base of all settings: frozen, strict about keys, and named by the hash of their values."""

import json
from hashlib import blake2b
from typing import ClassVar

from pydantic import BaseModel, ConfigDict


def digest(*values: object) -> str:
    """A short, stable name for JSON-like values."""
    return blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Raise it in a subclass when the same values come to give other results.
    revision: ClassVar[int] = 1

    @property
    def key(self) -> str:
        return digest(type(self).__name__, self.revision, self.model_dump(mode="json"))
