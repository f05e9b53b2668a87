"""Lets the tests be collected where pytest is the only development package, as on a GPU image.

A package that only tests use is replaced, if it is missing, by one that skips each test which calls into it. The other
tests of the same file still run.
"""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import pytest

DEVELOPMENT_PACKAGES = (
    *("hypothesis", "sklearn", "pixelmatch", "ai_edge_litert"),
    *("playwright", "openpyxl", "xlwt", "nbclient", "nbformat"),
)


class _Absent(ModuleType):
    """A missing package, or anything in it."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}")

    def __call__(self, *arguments, **_):
        reason = f"{self.__name__.partition('.')[0]} is not installed"
        if "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip(reason)
        is_decorating_a_test = arguments and getattr(arguments[0], "__name__", "").startswith("test_")
        return pytest.mark.skip(reason)(arguments[0]) if is_decorating_a_test else self

    def __or__(self, other):
        return self  # strategies are joined with |


class _Importer:
    def __init__(self, packages):
        self._packages = packages

    def find_spec(self, name, *_):
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in self._packages else None

    def create_module(self, spec):
        return _Absent(spec.name)

    def exec_module(self, module):
        pass


def replace_missing_packages():
    missing = {name for name in DEVELOPMENT_PACKAGES if find_spec(name) is None}
    for name in missing:
        sys.modules.pop(name, None)
    if missing:
        sys.meta_path.insert(0, _Importer(missing))
