"""Python runs this at start-up, because opscope puts this folder on PYTHONPATH.

Every interpreter of a job gets here, however old, so this file keeps to Python 2's syntax.
"""

import os
import sys

if sys.version_info >= (3, 8):
    import opscope_startup

    opscope_startup.start()

# The program sees its own path, and its own sitecustomize if it has one.
_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
# The `opscope` package beside this folder is for a program that has none, so it comes last.
_beside = [entry for entry in sys.path if os.path.abspath(entry) == os.path.dirname(_here)]
sys.path[:] = [entry for entry in sys.path if entry not in _beside] + _beside
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
