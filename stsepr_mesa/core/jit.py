"""How numba compiles this package."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from stsepr_mesa.core.compiler import OPTIONS, Kernel, helper_type

F = TypeVar("F", bound=Callable[..., Any])

_BOUND: dict[Any, Any] = {}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from %b\.([\w.]+) import (\([^)]*\)|.*)" % _PACKAGE.name.encode(), re.MULTILINE)


@cache
def _imported(file: Path) -> list[Path]:
    """The package's files that a file imports at its top."""
    found = []
    for module, names in _IMPORT.findall(file.read_bytes()):
        path = _PACKAGE.joinpath(*module.decode().split("."))
        found += [
            path.with_suffix(".py"),
            *(path / f"{name}.py" for name in re.findall(r"\w+", names.decode())),
        ]
    return [path for path in found if path.is_file()]


@cache
def _stamp(file: Path) -> bytes:
    """A digest of a file and of all that it imports, directly or not."""
    files = [file]
    for each in files:
        files += [other for other in _imported(each) if other not in files]
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).digest()


def _cached(function: F, **options: Any) -> F:
    dispatcher = Kernel(function, **options)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        dispatcher.enable_caching()
        # numba stamps an entry with the function's own file, and would miss an edit to a callee elsewhere.
        dispatcher._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))
    return dispatcher


def standalone(function: F) -> F:
    """A cached loop with numba's own defaults, for work outside the simulation."""
    return _cached(function)


def kernel(function: F) -> F:
    """A cached entry point from Python that allocates nothing.

    Without reference counting, threads do not contend for the counters of the arrays they share.
    """
    return _cached(function, nogil=True, _nrt=False, **OPTIONS)


def allocating_kernel(function: F) -> F:
    """A cached entry point from Python that may create arrays and lists."""
    return _cached(function, nogil=True, _nrt=True, **OPTIONS)


def bound(function: F, *example: Any) -> F:
    """A kernel for arguments of the example's types only, without the search for types on every call."""
    key = function, _form(example)
    if key not in _BOUND:  # numba takes milliseconds to work out the types of a run's arrays
        _BOUND[key] = function.compile(tuple(map(numba.typeof, example)))  # type: ignore[attr-defined]
    return _BOUND[key]


def awaits_cache(function: Any, *example: Any) -> bool:
    """Whether a kernel is yet to be compiled for such arguments, and has a folder to be kept in."""
    kinds, file = tuple(map(numba.typeof, example)), getattr(function._cache, "_cache_file", None)
    return file is not None and kinds not in [*function.signatures, *(key[0] for key in file._load_index())]


def _form(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable, value.flags.aligned
    return (type(value), *map(_form, value)) if isinstance(value, tuple) else type(value)


def jitable(function: F) -> F:
    """A helper, which allocates nothing. Kernels compile it, and to Python it stays a plain function."""
    function._numba_type_ = helper_type(function)  # type: ignore[attr-defined]
    return function


def only_with(family: str, otherwise: Any = None) -> Callable[[F], F]:
    """As `jitable`, for a function of a run's world. It is not compiled if that has the family `left_out`.

    Compiling is most of a first run, and this spares a model the code of unrelated ones.
    """

    def skipped(world: Any, *_: Any) -> bool:
        return family in world.instance_class.left_out

    def decorate(function: F) -> F:
        function._numba_type_ = helper_type(function, skipped, otherwise)  # type: ignore[attr-defined]
        return function

    return decorate


def either(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, with no jump in compiled code. LLVM would make one, and guess it wrong."""
    return yes if condition else no


@type_callable(either)
def _type_either(context: Any) -> Any:
    def typer(condition: Any, yes: Any, no: Any) -> Any:
        kind = context.unify_types(yes, no)
        return kind(numba.boolean, kind, kind)

    return typer


@lower_builtin(either, numba.boolean, numba.types.Number, numba.types.Number)
def _lower_either(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    choice = builder.select(*arguments)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


# Lets any other thread that waits for this core run first.
give_way = numba.types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", numba.int32()
)


@intrinsic
def swap_if(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Atomically put `new` in `array[index]` if that is `expected`, and return what it was.

    A thread that finds the new value also sees all that was written before it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        place = cgutils.get_item_pointer(context, builder, array, view, [arguments[1]])
        return builder.extract_value(builder.cmpxchg(place, *arguments[2:], "seq_cst", "seq_cst"), 0)

    return array.dtype(array, numba.intp, array.dtype, array.dtype), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any, offset: Any) -> Any:
    """Start loading the memory `offset` bytes into `array.flat[index]`. A wrong address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        index, offset = (context.cast(builder, arguments[n], signature.args[n], numba.intp) for n in (1, 2))
        row = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [index])
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.gep(builder.bitcast(row, byte), [offset]), word(0), word(3), word(1)])

    return numba.void(array, index, offset), generate
