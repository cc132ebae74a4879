"""The methods by name. A module or package placed in `methods` that exposes a `Method` is found by itself."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from napari_quboseg import methods
from napari_quboseg.methods import mrf
from napari_quboseg.methods.base import Method


@cache
def all_methods() -> dict[str, type[Method]]:
    """The default method comes first."""
    modules = [mrf, *(import_module(f"{methods.__name__}.{module.name}") for module in iter_modules(methods.__path__))]
    return {
        member.name: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Method) and member is not Method
    }
