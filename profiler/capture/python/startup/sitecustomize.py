"""Python runs this at start-up, because opscope puts this folder on PYTHONPATH.

Every interpreter of a job gets here, however old, so this file keeps to Python 2's syntax.
"""

import os
import sys

if sys.version_info >= (3, 8):
    # Each wraps those before it: a recording times the remedies, and a trial sees their results.
    for _package, _variable in (("opscope_remedies", "OPSCOPE_REMEDY_SETUP"),
                                ("opscope_startup", "OPSCOPE_SPOOL"),
                                ("opscope_trial", "OPSCOPE_TRIAL")):
        if os.environ.get(_variable):
            __import__(_package).start()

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
