"""What `jit.py` needs of numba's insides, to compile four times as quickly.

On its own, numba optimises each function and makes machine code of it, and does both again in every caller.
It also passes each field of each array in a tuple as an argument. Here a helper is only translated, a kernel
is optimised once with all its helpers, and a large tuple is one pointer.
"""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import cgutils, codegen, compiler, imputils, typed_passes, untyped_passes
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, typeof_impl, unbox

from stsepr_mesa.core.messages import compiling

T = TypeVar("T", bound=type)

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Passes for comprehensions and array expressions, which code that allocates nothing cannot have.
_FOR_NEW_ARRAYS = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites


class _Translation(codegen.JITCodeLibrary):
    """A helper's LLVM code, as numba wrote it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _get_module_for_linking(self) -> Any:
        return self._final_module

    def finalize(self) -> None:
        self._finalized = True


class _Program(codegen.JITCodeLibrary):
    """A kernel with one private copy of all that it calls, so that what is inlined can be dropped."""

    _optimize_functions = _Translation._optimize_functions

    def finalize(self) -> None:
        module, libraries = self._final_module, [*dict.fromkeys(self._linking_libraries)]
        own = {function.name for function in module.functions if not function.is_declaration}
        for library in libraries:
            module.link_in(library._get_module_for_linking(), preserve=True)
            if isinstance(library, _Translation):
                libraries += dict.fromkeys(new for new in library._linking_libraries if new not in libraries)
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = llvm.Linkage.internal
        self._linking_libraries.clear()
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Without the first of numba's two rounds, which only prepares for pruning reference counts."""
        passes = self._codegen._module_pass_manager()
        manager, *builder = passes if isinstance(passes, tuple) else [passes]  # a pair from numba 0.62 on
        manager.run(self._final_module, *builder)


class _Flags(compiler.Flags):
    """numba compiles `min` and the like anew for each set of flags, though only two of ours matter."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and (self.nrt, self.error_model) == (other.nrt, other.error_model)

    def __hash__(self) -> int:
        return hash(self.nrt)


class _Pipeline(compiler.Compiler):
    """numba's usual passes, which write into one of the two libraries above."""

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [each for each in pipeline.passes if each[0] not in _FOR_NEW_ARRAYS]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        kind = _Translation if self.state.flags.no_compile else _Program
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags = _Flags(self.state.flags)
        self.state.library.enable_object_caching()
        with nullcontext() if compiling.is_set() else _outermost():
            return super().compile_extra(function)


@contextmanager
def _outermost() -> Iterator[None]:
    """Show that compiling goes on, and put off collecting garbage, which would take a fifth of the time."""
    collecting = gc.isenabled()
    compiling.set()
    gc.disable()
    try:
        yield
    finally:
        compiling.clear()
        if not gc.get_freeze_count():  # these two leave the new objects for the next full collection
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


class Kernel(CPUDispatcher):
    """An entry point from Python. To another kernel it is a helper."""

    def __init__(self, function: Any, **options: Any) -> None:
        super().__init__(function, {}, {"nopython": True, **options}, _Pipeline)
        self._as_helper = helper_type(function)

    @property
    def _numba_type_(self) -> Any:
        return self._as_helper


@cache
def _translated(function: Any, kinds: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, {"nopython": True, "_nrt": False, **OPTIONS})
    flags.no_compile = flags.no_cpython_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    result = compiler.compile_extra(*contexts, function, kinds, None, flags, {}, pipeline_class=_Pipeline)
    return result._replace(type_annotation=None, metadata=None)


def _widened(kind: Any) -> Any:
    """numba computes with 64 bits anyway, so one version of a helper serves all signed integers."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else kind


def helper_type(function: Any, skipped: Callable[..., bool] = lambda *_: False, otherwise: Any = None) -> Any:
    """The type that lets compiled code call a function, with positional arguments.

    If it is `skipped` for the types of those, the call is the constant `otherwise`.
    """

    class Call(templates.AbstractTemplate):
        key = function

        def generic(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
            kinds = tuple(map(_widened, given))
            if named:
                return None
            if skipped(*kinds):
                return numba.typeof(otherwise)(*kinds)
            return _translated(function, kinds).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if skipped(*signature.args):
            return context.get_constant_generic(builder, signature.return_type, otherwise)
        body = _translated(function, signature.args)
        context.add_linking_libs([body.library])
        result = context.call_internal(builder, body.fndesc, signature, arguments)
        return imputils.impl_ret_borrowed(context, builder, signature.return_type, result)

    return types.Function(Call)


class _Reference(types.Type):
    """A named tuple that stays where it was unpacked from Python."""

    def __init__(self, instance_class: Any, members: Any) -> None:
        self.instance_class, self.members = instance_class, members
        digest = hashlib.sha256(f"{instance_class.__module__}{members}".encode()).hexdigest()
        super().__init__(f"{instance_class.__name__}_{digest[:16]}")  # numba tells types apart by name


def by_reference(named_tuple: T) -> T:
    """Compiled code passes this class of named tuple as one pointer, and can only read its fields by name."""

    @typeof_impl.register(named_tuple)
    def kind(value: Any, context: Any) -> Any:
        return _Reference(type(value), types.Tuple([typeof_impl(member, context) for member in value]))

    return named_tuple


register_model(_Reference)(models.OpaqueModel)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: Any, name: str) -> Any:
        fields = kind.instance_class._fields
        return kind.members[fields.index(name)] if name in fields else None


@imputils.lower_getattr_generic(_Reference)
def _field(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    members = builder.bitcast(address, context.get_value_type(kind.members).as_pointer())
    return builder.load(cgutils.gep_inbounds(builder, members, 0, kind.instance_class._fields.index(name)))


@unbox(_Reference)
def _unbox(kind: Any, given: Any, c: Any) -> Any:
    members = cgutils.alloca_once(c.builder, c.context.get_value_type(kind.members))
    failed = _unpack(kind.members, given, members, c)
    with c.builder.if_then(failed, likely=False):
        c.pyapi.err_set_string("PyExc_TypeError", f"A field of {kind} has a new type.")
    return NativeValue(c.builder.bitcast(members, cgutils.voidptr_t), failed)


def _unpack(kind: Any, given: Any, place: Any, c: Any) -> Any:
    """Write a Python value to `place`, and return whether that failed. The caller keeps the arrays alive."""
    builder, failed = c.builder, cgutils.false_bit
    if isinstance(kind, types.BaseTuple):
        for index, member in enumerate(kind):
            field = cgutils.gep_inbounds(builder, place, 0, index)
            failed = builder.or_(failed, _unpack(member, c.pyapi.tuple_getitem(given, index), field, c))
        return failed
    if isinstance(kind, types.Array):
        uncounted = c.context.subtarget(enable_nrt=False).get_python_api(builder)
        error = uncounted.numba_array_adaptor(given, builder.bitcast(place, cgutils.voidptr_t))
        size = c.context.make_array(kind)(c.context, builder, ref=place).itemsize
        expected = size.type(c.context.get_abi_sizeof(c.context.get_data_type(kind.dtype)))
        return builder.or_(cgutils.is_not_null(builder, error), builder.icmp_unsigned("!=", size, expected))
    native = c.unbox(kind, given)
    builder.store(native.value, place)
    return native.is_error
