"""A call to the host as a primitive of JAX's, and what each device makes of it.

On the CPU it is a call to our handler. Elsewhere it is `io_callback`. Both have that function's
ordered effect, so JAX keeps every call, and runs them in the order in which they were written.
"""

import contextlib
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import jax
import numpy as np
from jax.experimental import io_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.integrations.jax.host import Operation

try:
    from dmc2gym.sim.compiled import _stepper
except ImportError:  # it was installed without a compiler
    HAS_EXTENSION = False
else:
    HAS_EXTENSION = True

if TYPE_CHECKING:
    from jaxlib.mlir import ir

    from dmc2gym.integrations.jax.relay import NativeRelay

_HANDLER_NAME = "dmc2gym_call"


def call(operation: Operation, relay: "NativeRelay | None", *inputs: jax.Array) -> list[jax.Array]:
    """Run the operation at once, or else add it to what JAX is tracing."""
    return _call.bind(*inputs, operation=operation, relay=relay)


def wait_for_calls() -> None:
    """On a GPU, JAX may still be running some. If one has failed, its own results say so."""
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        jax.effects_barrier()


@functools.cache
def why_no_handler() -> str | None:
    """On the CPU. If there is no reason, it is registered."""
    if not HAS_EXTENSION:
        return "dmc2gym was installed without a C++ compiler"
    header = Path(jax.ffi.include_dir(), "xla", "ffi", "api", "c_api.h")
    version = f"#define XLA_FFI_API_MAJOR {_stepper.XLA_VERSION}"
    if not header.exists() or not re.search(f"^{version}$", header.read_text(), re.MULTILINE):
        return f"JAX {jax.__version__} calls handlers in a way that this dmc2gym doesn't know"
    jax.ffi.register_ffi_target(_HANDLER_NAME, _stepper.XLA_HANDLER, platform="cpu")
    return None


def _run_at_once(
    *inputs: jax.Array, operation: Operation, relay: "NativeRelay | None"
) -> list[jax.Array]:
    """Outside `jit` nothing needs compiling, and errors keep their classes."""
    wait_for_calls()
    if relay is not None:
        relay.take_ctrl_c()  # which was not meant for what follows
    carrier = operation.carrier
    if carrier is None:
        return jax.device_put(operation.run(*map(np.asarray, inputs)))
    others = jax.device_put(carrier.run(operation.run, *map(np.asarray, inputs)))
    return jax.block_until_ready(carrier.complete(operation.outputs, others))


def _describe(
    *inputs: object, operation: Operation, relay: object
) -> tuple[list[jax.core.ShapedArray], object]:
    outputs = [jax.core.ShapedArray(each.shape, each.dtype) for each in operation.outputs]
    return outputs, _ORDERED


def _lower_for_cpu(
    context: mlir.LoweringRuleContext,
    *inputs: "ir.Value",
    operation: Operation,
    relay: "NativeRelay | None",
) -> Sequence["ir.Value"]:
    reason = why_no_handler()
    if getattr(context.module_context.axis_context, "num_devices", 1) > 1:
        reason = "this function runs on several devices"
    if reason or relay is None:
        return _lower_as_callback(context, *inputs, operation=operation, relay=relay, reason=reason)

    # With a callback on record, XLA runs a function before it returns, as it does for io_callback.
    # An error then comes from the call that caused it, and not from each ordered call after it.
    context.module_context.add_host_callback(operation.run)
    (effect,) = _ORDERED
    route = relay.route(operation)
    with_token = context.replace(
        avals_in=[jax.core.ShapedArray(route.shape, route.dtype), *context.avals_in, _TOKEN],
        avals_out=[*context.avals_out, _TOKEN],
    )
    lower = jax.ffi.ffi_lowering(_HANDLER_NAME, has_side_effect=True)
    operands = [mlir.ir_constant(route), *inputs, context.tokens_in.get(effect)]
    *outputs, next_token = lower(with_token, *operands)
    context.set_tokens_out(context.tokens_in.update_tokens(mlir.TokenSet({effect: next_token})))
    return outputs


def _lower_as_callback(
    context: mlir.LoweringRuleContext,
    *inputs: "ir.Value",
    operation: Operation,
    relay: "NativeRelay | None",
    reason: str | None = None,
) -> Sequence["ir.Value"]:
    reason = reason or "the envs' handler is for the CPU, where the physics runs"
    message = f"JAX reaches the envs through io_callback, which is slower, because {reason}."
    errors.warn(message, errors.SlowPathWarning)
    if relay is not None:
        relay.take_ctrl_c()  # which came before this function
    carrier = operation.carrier if _is_for_gpu(context) else None

    def on_host(*values: jax.Array) -> list[Array]:
        if relay is not None and relay.take_ctrl_c():
            raise KeyboardInterrupt("Ctrl-C has stopped these envs' steps. Call reset() to go on.")
        if carrier is None:
            return operation.run(*map(np.asarray, values))
        return carrier.run(operation.run, *map(np.asarray, values))

    def call_back(*values: jax.Array) -> list[jax.Array]:
        if carrier is None:
            return io_callback(on_host, list(operation.outputs), *values, ordered=True)
        others = io_callback(on_host, carrier.others(operation.outputs), *values, ordered=True)
        outputs = carrier.complete(operation.outputs, others)
        # A reset takes no handle, so only this keeps it from drawing over frames that are to come.
        io_callback(lambda _: None, None, outputs[0], ordered=True)
        return outputs

    return mlir.lower_fun(call_back)(context, *inputs)


def _is_for_gpu(context: mlir.LoweringRuleContext) -> bool:
    return tuple(context.module_context.platforms) == ("cuda",)


def _refuse_vmap(*_: object, operation: Operation, relay: object) -> NoReturn:
    raise TypeError(
        f"vmap can't map over {operation.name}: the envs are a batch already, and the simulator "
        "holds their one state. Raise num_envs instead, or run in turn with jax.lax.map."
    )


def _refuse_grad(*_: object, operation: Operation, relay: object) -> NoReturn:
    raise TypeError(
        f"The envs' {operation.name} has no derivative: MuJoCo runs outside JAX. Pass what you "
        "give it through jax.lax.stop_gradient."
    )


# JAX has no lasting public names for these two.
(_TOKEN,) = jax.make_jaxpr(jax.lax.create_token)().out_avals
_ORDERED = jax.make_jaxpr(lambda: io_callback(print, None, ordered=True))().effects

_call = Primitive("dmc2gym")
_call.multiple_results = True
_call.def_impl(_run_at_once)
_call.def_effectful_abstract_eval(_describe)
mlir.register_lowering(_call, _lower_as_callback)
mlir.register_lowering(_call, _lower_for_cpu, platform="cpu")
batching.primitive_batchers[_call] = _refuse_vmap
ad.primitive_jvps[_call] = _refuse_grad
