"""Succeeds only if the extension's assert is raised as its class."""

import importlib
import sys

import culprit
from torch.utils.cpp_extension import load

if "enable" in sys.argv:
    culprit.enable()
limit = load("limit", ["limit.cu"]) if "load" in sys.argv else importlib.import_module("limit")

try:
    with culprit.checked():
        limit.launch(9)
except culprit.DeviceAssertionError as error:
    print(error)
else:
    sys.exit("the extension has no checks")
