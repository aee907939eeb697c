"""The non-negative values of the float-like formats, in float64, which holds them all exactly.

F2P is Cohen and Einziger's "floating-floating point" (arXiv:2410.03692): a hyper-exponent gives the length of the
exponent field, and the mantissa takes the bits that remain. F3P writes that length in unary.
"""

import numpy as np

from autodoc_gen.graph.dtypes import Array


def shortest_mantissa(system: str, hyper: int, bits: int) -> int:
    """The bits that the longest exponent leaves."""
    return bits - hyper - (2**hyper - 1 if system == "F2P" else hyper)


def floating_floating(system: str, flavour: str, hyper: int, bits: int) -> Array:
    """`bits` is the width of the magnitude. Small flavours give small values the longest mantissa, large ones large."""
    longest = 2**hyper - 1 if system == "F2P" else hyper
    exponents = 2 ** (longest + 1) - 1

    def mantissa(length: int) -> int:
        return bits - length - (hyper if system == "F2P" else min(length + 1, hyper))

    bias = {
        "sr": -(exponents + 1) // 2,
        "si": mantissa(0) - 1,
        "lr": (exponents - 1) // 2,
        "li": mantissa(longest) + exponents - 2,
    }[flavour]
    direction, lowest = (1, 0) if flavour[0] == "s" else (-1, 1 - exponents)
    binades = [
        _binade(direction * (2**length - 1 + field), lowest, bias, mantissa(length))
        for length in range(longest + 1)
        for field in range(2**length)
    ]
    return np.sort(np.concatenate(binades))


def plain_float(exponent_bits: int, bits: int) -> Array:
    """`FP_e<x>`, in which no code is set aside for infinity or NaN."""
    bias = -(2 ** (exponent_bits - 1))
    return np.concatenate([_binade(exponent, 0, bias, bits - exponent_bits) for exponent in range(2**exponent_bits)])


def _binade(exponent: int, lowest: int, bias: int, mantissa_bits: int) -> Array:
    fractions = np.arange(2**mantissa_bits) / 2**mantissa_bits
    if exponent == lowest:  # subnormal, from zero up
        return np.asarray(fractions * 2.0 ** (exponent + bias + 1))
    return np.asarray((1 + fractions) * 2.0 ** (exponent + bias))
