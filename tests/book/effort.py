"""A guard against inputs that make work explode."""

import gc
import time
from contextlib import contextmanager


@contextmanager
def within_a_second():
    """Of this thread alone, and without collections of the heap that other tests have left."""
    gc.disable()
    began = time.thread_time()
    try:
        yield
        assert time.thread_time() - began < 1
    finally:
        gc.enable()
