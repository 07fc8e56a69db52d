"""The time of each thread that is no part of a request."""

from __future__ import annotations

import functools
import threading
import time

from opscope_startup.wrapping import hide_frame


class Thread(threading.local):
    is_inside = False
    own_ns = 0  # spent by opscope, or asleep between calls


thread = Thread()


def leave_out_sleep() -> None:
    """A loop that sleeps until its next frame is due would show no gain, whatever the remedy."""
    original = time.sleep

    def sleep(seconds: float, /) -> None:
        start_ns = time.monotonic_ns()
        try:
            original(seconds)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            thread.own_ns += 0 if thread.is_inside else time.monotonic_ns() - start_ns

    # Like the built-in, a partial does not turn into a method as a class's attribute.
    setattr(time, "sleep", functools.update_wrapper(functools.partial(sleep), original))
