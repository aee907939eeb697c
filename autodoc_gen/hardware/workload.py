"""Works out what a bound model asks of a device."""

import math

from autodoc_gen.analysis.blocks.block import Block
from autodoc_gen.analysis.kernels import find_kernels, float_precision
from autodoc_gen.analysis.parameters import Parameters
from autodoc_gen.config.precision import Precision
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.hardware.cost import KernelColumns
from autodoc_gen.hardware.estimate import Workload


def kernel_columns(binder: Binder, view: View, binding: Binding, blocks: list[Block]) -> KernelColumns:
    graph = view.model.graph
    ports = [binding.fact(name) for name in (*graph.inputs, *graph.outputs[:1])]
    elements = sum(fact.size for fact in ports if fact.sized)
    return KernelColumns(find_kernels(view, binding, blocks, set(binder.caches)), elements)


def workload_of(binder: Binder, view: View, binding: Binding, blocks: list[Block], parameters: Parameters) -> Workload:
    call = kernel_columns(binder, view, binding, blocks)
    integer = {kernel.name for kernel in call.kernels if kernel.precision in ("int8", "fp8")}
    computed = {w.stored for layer in view.weighted if layer.name in integer for w in layer.weights if w.bits == 8}
    weights: list[tuple[int, int, Precision]] = []
    packed = sum(tensor.nbytes for tensor in view.roles.codings)
    for tensor, parameter in view.roles.parameters.items():
        if tensor in computed:
            weights.append((parameter.elements, tensor.nbytes, "int8" if dtypes.is_integer(tensor.dtype) else "fp8"))
        elif dtypes.bits(tensor.dtype) <= 8:
            packed += tensor.nbytes
        else:
            weights.append((parameter.elements, tensor.nbytes, float_precision(tensor.dtype)))
    in_attributes = sum(parameters.bytes_by_node.values()) - sum(tensor.nbytes for tensor in view.roles.parameters)
    cache_elements, cache_bits, prompt, step = 0, 0, None, None
    if binder.caches:
        cache_elements, cache_bits, length = _cache(binder, binding)
        axis = binder.chooser.token_axis
        new = {axis.group: length} if axis else None
        first = new and binder.vary(binding, new | {"past": 0})
        later = binder.vary(binding, dict.fromkeys(new or {}, 1) | {"past": length})
        prompt, step = (kernel_columns(binder, view, each, blocks) if each else None for each in (first, later))
    return Workload(
        call,
        binding.batch_size,
        binding.complete,
        weights,
        packed + in_attributes,
        cache_elements,
        cache_bits,
        prompt,
        step,
    )


def _cache(binder: Binder, binding: Binding) -> tuple[int, int, int]:
    """Its elements after the call, their width, and the tokens that it then holds."""
    grows = binding.choice.of("past") is not None
    elements = bits = length = 0
    for name, axis in binder.caches.items():
        fact = binding.fact(name)
        length = fact.dims[axis] + (binder.chooser.new_tokens(binding.choice.sizes) if grows else 0)
        elements += length * math.prod(size for index, size in enumerate(fact.dims) if index != axis)
        bits = dtypes.bits(fact.dtype)
    return elements, bits, length
