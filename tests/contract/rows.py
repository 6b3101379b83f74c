"""Checkpoints hold raw state rows, so a released id's row must keep its fields in their places.

`python -m tests.contract.rows` stores the rows of ids that are not stored yet.
"""

import hashlib
import json
from pathlib import Path

import numpy as np

from memenvs.engine.setup import Setup
from memenvs.engine.state import array_fields
from tests.contract.support import IDS, TEAM_IDS

FILE = Path(__file__).with_name("rows.json")


def digest(env_id):
    """Of every field's type, place and size. An empty array takes no room, and does not count."""
    setup = Setup(env_id)
    row = np.zeros(setup.layout.row_bytes, np.uint8)
    arrays = [getattr(setup.layout.view(row), name) for name in array_fields(setup.task.state)]
    fields = [(offset, code) for offset, code, _ in setup.layout.scalars.values()]
    fields += [(a.ctypes.data - row.ctypes.data, a.dtype.str, a.shape) for a in arrays if a.size]
    return f"{len(row)} bytes, {hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:12]}"


def stored():
    return json.loads(FILE.read_text())


if __name__ == "__main__":
    rows = {env_id: digest(env_id) for env_id in IDS + TEAM_IDS} | stored()
    FILE.write_text(json.dumps(rows, indent=1) + "\n")
