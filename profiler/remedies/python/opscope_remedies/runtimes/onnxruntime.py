"""Changes the options with which the program makes a session, and for int8 the model it loads."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from opscope_startup.wrapping import hide_frame

from ..ledger import Remedy
from . import Settings, Twins, note_built_in
from .onnx_int8 import CannotQuantize, quantized_copy


class Options:
    """Sessions may share their options, and ONNX Runtime warns of an entry that is set twice."""

    _options: Any

    def __init__(self, options: Any) -> None:
        vars(self)["_options"] = options

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._options, name, value)

    def add_session_config_entry(self, key: str, value: str) -> None:
        try:
            is_set = self._options.get_session_config_entry(key) == value
        except RuntimeError:
            is_set = False
        if not is_set:
            self._options.add_session_config_entry(key, value)


def objection(options: Any, providers: Any, onnxruntime: Any) -> str:
    names = [name[0] if isinstance(name, tuple) else name for name in providers or []]
    usable = [name for name in names if name in onnxruntime.get_available_providers()]
    has_chosen_devices = getattr(options, "has_providers", bool)()
    if usable[:1] not in ([], ["CPUExecutionProvider"]) or has_chosen_devices:
        return "the session does not run on the CPU provider"
    return "the session saves its optimized model" if options.optimized_model_filepath else ""


def int8_model(session: Any, settings: Settings, version: str) -> str | None:
    for remedy in settings.that_are_on():
        if remedy.id == "int8":
            try:
                path = quantized_copy(session._model_path or session._model_bytes, version)
            except CannotQuantize as error:
                remedy.stepped_aside(str(error))
            else:
                note_built_in(remedy)
                return path
    return None


def race_runs(session_class: Any, twins: weakref.WeakKeyDictionary[Any, Twins[Any]]) -> None:
    original = session_class.run

    @functools.wraps(original)
    def run(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return original((twins[self].current() if self in twins else None) or self, *args, **kwargs)

    session_class.run = run


@functools.lru_cache(maxsize=None)
def settings_of(onnxruntime: Any, is_raced: bool) -> Settings:
    settings, session_class = Settings(onnxruntime), onnxruntime.InferenceSession
    original = session_class._create_inference_session
    twins: weakref.WeakKeyDictionary[Any, Twins[Any]] = weakref.WeakKeyDictionary()

    def create_changed(session: Any, *args: Any, **kwargs: Any) -> None:
        settings.run_lines(options=Options(session._sess_options))
        own_path = session._model_path
        session._model_path = int8_model(session, settings, onnxruntime.__version__) or own_path
        try:
            original(session, *args, **kwargs)
        finally:
            session._model_path = own_path

    def twin_of(plain: Any, *args: Any, **kwargs: Any) -> Any:
        twin = object.__new__(session_class)
        vars(twin).update(vars(plain), _sess_options=plain._sess.session_options)
        twin._sess_options.enable_profiling = False
        create_changed(twin, *args, **kwargs)
        return twin

    @functools.wraps(original)
    def create(self: Any, /, providers: Any, *args: Any, **kwargs: Any) -> None:
        try:
            self._sess_options = self._sess_options or onnxruntime.SessionOptions()
            reason = objection(self._sess_options, providers, onnxruntime)
            if not reason and not is_raced:
                return create_changed(self, providers, *args, **kwargs)
            original(self, providers, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        if reason:
            return settings.step_aside(reason)
        plain = weakref.ref(self)
        twins[self] = Twins(settings, None, lambda: twin_of(plain(), providers, *args, **kwargs))

    session_class._create_inference_session = create
    if is_raced:
        race_runs(session_class, twins)
    return settings


def install(remedy: Remedy, onnxruntime: Any) -> None:
    settings_of(onnxruntime, remedy.is_raced).remedies.append(remedy)
