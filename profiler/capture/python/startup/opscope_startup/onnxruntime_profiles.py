"""Records ONNX Runtime's runs, and has its own profiler time the nodes.

That profiler keeps its events in memory, and can be ended only once. Its file then goes to the
recording's folder, under the name that traces/file/spool_layout.hpp gives.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import shutil
import sys
import threading
import time
import weakref
from typing import Any, Iterator

from .padding import count_padding
from .recorder import Framework, as_call, encoded, is_recording, note_framework, process, warn
from .wrapping import hide_frame

FOLDER = os.environ.get("OPSCOPE_SPOOL", "")
RUNS = ("run", "run_with_ort_values", "run_with_iobinding", "run_with_ortvaluevector")


class Profile:
    """Of one native session, which it keeps alive until the events are out."""

    def __init__(self, native: Any, name: bytes, prefix: str, is_the_programs: bool) -> None:
        self.name, self.is_the_programs = name, is_the_programs
        self._native, self._prefix, self._pid = native, prefix, os.getpid()
        self._start_ns = native.get_profiling_start_time_ns - time.time_ns() + time.monotonic_ns()
        self._childs_file = ""
        self._mark().close()

    def _mark(self) -> Any:
        return open(f"{self._prefix}{os.getpid()}", "wb")

    def follow_fork(self) -> None:
        """The child would write its events into the file that its parent has open."""
        if self._native is None or self.is_the_programs:
            return
        for descriptor in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError):
                if os.path.basename(self._prefix) in os.readlink(f"/proc/self/fd/{descriptor}"):
                    with self._mark() as own:
                        os.dup2(own.fileno(), int(descriptor))
                    self._childs_file, self._pid = own.name, os.getpid()
                    return

    def end(self) -> str:
        native, self._native = self._native, None
        if native is None or self._pid != os.getpid():
            return ""
        path: str = native.end_profiling()
        with contextlib.suppress(OSError):
            source = self._childs_file or path
            if self.is_the_programs:
                source = shutil.copyfile(path, f"{self._prefix}{self._pid}")
            os.rename(source, f"{FOLDER}/{self._pid}-{self._start_ns}.nodes")
            os.unlink(f"{self._prefix}{self._pid}")
        return path


profiles: weakref.WeakKeyDictionary[Any, Profile] = weakref.WeakKeyDictionary()
_names: collections.Counter[str] = collections.Counter()
_options_lock = threading.RLock()  # sessions may share their options


def name_for(session: Any) -> bytes:
    name = os.path.basename(getattr(session, "_model_path", None) or "session")
    _names[name] += 1
    return encoded(name if _names[name] == 1 else f"{name}#{_names[name]}")


@contextlib.contextmanager
def profiling(options: Any, prefix: str) -> Iterator[None]:
    with _options_lock:
        own = options.enable_profiling, options.profile_file_prefix
        if not options.enable_profiling:
            options.enable_profiling, options.profile_file_prefix = True, prefix
        try:
            yield
        finally:
            options.enable_profiling, options.profile_file_prefix = own


def watch(session: Any, options: Any, prefix: str) -> None:
    profile = Profile(session._sess, name_for(session), prefix, options.enable_profiling)
    profiles[session] = profile
    weakref.finalize(session, profile.end)
    if workers := sys.modules.get("multiprocessing.util"):  # which leave without atexit
        workers.Finalize(None, profile.end, exitpriority=0)
    if not profile.is_the_programs:
        session._profiling_start_time_ns = 0
        shown = session.get_session_options()
        shown.enable_profiling, shown.profile_file_prefix = False, options.profile_file_prefix


def name_of_run(session: Any) -> bytes:
    profile = profiles.get(session)
    if profile and not profile.is_the_programs and process.opscope_capture_is_over():
        profile.end()
    return profile.name if profile else b"session"


def follow_fork() -> None:
    for profile in list(profiles.values()):
        profile.follow_fork()


def profile_sessions(onnxruntime: Any) -> None:
    session_class = onnxruntime.InferenceSession
    create, end = session_class._create_inference_session, session_class.end_profiling

    @functools.wraps(create)
    def create_profiled(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if earlier := profiles.pop(self, None):
            earlier.end()
        options = self._sess_options or onnxruntime.SessionOptions()
        prefix = f"{FOLDER}/profiling{os.getpid()}-{time.monotonic_ns()}-"
        is_wanted = not process.opscope_capture_is_over() and os.access(FOLDER, os.W_OK)
        try:
            if not is_wanted:
                return create(self, *args, **kwargs)  # type: ignore[no-any-return]
            self._sess_options = options
            with profiling(options, prefix):
                create(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        with contextlib.suppress(OSError):
            watch(self, options, prefix)

    @functools.wraps(end)
    def end_profiling(self: Any) -> Any:
        profile = profiles.get(self)
        if profile is None:
            return end(self)
        return (profile.end() or end(self)) if profile.is_the_programs else ""

    session_class._create_inference_session = create_profiled
    session_class.end_profiling = end_profiling
    os.register_at_fork(after_in_child=follow_fork)


def install(onnxruntime: Any) -> None:
    if not is_recording or not hasattr(onnxruntime, "InferenceSession"):
        return
    note_framework("ONNX Runtime", onnxruntime)
    session_class = onnxruntime.InferenceSession
    if all(hasattr(session_class, name)
           for name in ("_create_inference_session", "get_profiling_start_time_ns")):
        profile_sessions(onnxruntime)
    else:
        warn("this ONNX Runtime does not make its sessions as opscope expects, so its nodes are "
             "missing. ONNX Runtime 1.18 to 1.32 are known to work")
    for method in RUNS:
        if hasattr(session_class, method):
            setattr(session_class, method, as_call(
                getattr(session_class, method), Framework.ONNX_RUNTIME, name_of_run, count_padding))
