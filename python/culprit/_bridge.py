"""The runtime's functions, through ctypes. runtime/python/bridge.cpp is the other side."""

from __future__ import annotations

import ctypes
import functools
import json
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p

from culprit._errors import Report
from culprit._installation import prefix

Callback = ctypes.CFUNCTYPE(c_bool, c_void_p, c_size_t)

SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "has_checked_code": (c_bool, []),
    "check": (c_char_p, []),
    "configure": (c_char_p, [c_char_p, c_size_t]),
    "push_label": (None, [c_char_p, c_size_t]),
    "pop_label": (None, []),
    "last_report": (c_char_p, []),
    "count_of_reports": (c_uint64, []),
    "recall_report": (c_char_p, [c_uint64, POINTER(c_bool)]),
    "on_failure": (None, [c_void_p]),
    "on_log": (None, [c_void_p]),
    "end_callbacks": (None, []),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(prefix() / "lib" / "culprit" / "libculprit_python.so"))
    for name, (result, parameters) in SIGNATURES.items():
        function = getattr(loaded, f"culprit_python_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


def with_size(text: str) -> tuple[bytes, int]:
    encoded = text.encode(errors="backslashreplace")
    return encoded, len(encoded)


def as_report(text: bytes | None) -> Report | None:
    return json.loads(text) if text else None
