"""Any text id as an OpenEnv server, and a harness that keeps its memory limit in training.

See docs/openenv.md.
"""

from memenvs.support.checks import require

require("openenv", "openenv")

from memenvs.interop.openenv.harness import MemoryHarness, Sessions  # noqa: E402
from memenvs.interop.openenv.server import make_app, serving  # noqa: E402

__all__ = ["MemoryHarness", "Sessions", "make_app", "serving"]
