import hashlib
import json

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autodoc_gen import AutodocError, number_format

LIBRARY = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8_e4m3": ml_dtypes.float8_e4m3fn,
    "fp8_e5m2": ml_dtypes.float8_e5m2,
    "fp6_e2m3": ml_dtypes.float6_e2m3fn,
    "fp6_e3m2": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}


def grid(name, bits=None, signed=True):
    return number_format(name, bits=bits, signed=signed).values()


def test_every_reference_grid_matches_exactly(shared):
    reference = json.loads((shared / "formats/f2p_grids.json").read_text())
    for case in reference["grids"] + reference["summaries"]:
        values = grid(case["format"], case["bits"], case["signed"])
        assert hashlib.sha256(values.astype("<f8").tobytes()).hexdigest() == case["sha256"], case["format"]
    for case in reference["invalid"]:
        with pytest.raises(AutodocError):
            grid(case["format"], case["bits"], case["signed"])


def decode(code, system, variant, h):
    """One magnitude, read bit by bit from a string."""
    n, longest = len(code), 2**h - 1 if system == "F2P" else h
    length = int(code[:h], 2) if system == "F2P" else min(n - len(code.lstrip("1")), h)
    rest = code[h if system == "F2P" else min(length + 1, h) :]
    k, fraction = 2**length - 1 + int(rest[:length] or "0", 2), int(rest[length:], 2) / 2 ** len(rest[length:])
    count, most, least = 2 ** (longest + 1) - 1, n - (h if system == "F2P" else 1), n - h - longest
    exponent, lowest, bias = {
        "sr": (k, 0, -(count + 1) / 2),
        "si": (k, 0, most - 1),
        "lr": (-k, 1 - count, (count - 1) / 2),
        "li": (-k, 1 - count, least + count - 2),
    }[variant]
    return fraction * 2 ** (lowest + bias + 1) if exponent == lowest else (1 + fraction) * 2 ** (exponent + bias)


@pytest.mark.parametrize("variant", ["sr", "si", "lr", "li"])
@pytest.mark.parametrize(("system", "h", "least"), [("F2P", 1, 3), ("F2P", 2, 6), ("F2P", 3, 11), ("F3P", 3, 7)])
def test_grids_are_what_the_codes_decode_to(system, h, least, variant):
    name = f"{system}_{variant}_h{h}"
    for n in (least, least + 1):
        expected = sorted(decode(f"{code:0{n}b}", system, variant, h) for code in range(2**n))
        assert grid(name, n, signed=False).tolist() == expected
        assert grid(name, n + 1).tolist() == [-value for value in expected[:0:-1]] + expected
    with pytest.raises(AutodocError, match=f"valid widths are {least + 1} to 16"):
        grid(name, least)


def test_small_grids_by_hand():
    assert grid("int", 3).tolist() == [-3, -2, -1, 0, 1, 2, 3]
    assert grid("uint2").tolist() == [0, 1, 2, 3]
    assert grid("F2P_li_h1", 5, signed=False).tolist() == list(range(32))
    assert grid("F2P_sr_h2", 6, signed=False)[[1, 16, -2, -1]].tolist() == [1 / 2048, 1 / 128, 64, 96]
    assert (8 * grid("FP_e2", 3, signed=False) / 2).tolist() == [0, 1, 2, 3, 4, 6, 8, 12]
    assert grid("fp4")[7:].tolist() == [0, 0.5, 1, 1.5, 2, 3, 4, 6]
    assert (len(grid("nf4")), grid("fp8_e4m3")[-1], grid("float8_e5m2")[-1]) == (16, 448, 57344)


@pytest.mark.parametrize(
    ("name", "bits", "signed", "said"),
    [
        ("int", 1, True, "2 to 16"),
        ("int", 17, False, "2 to 16"),
        ("int8", 4, True, "has 8 bits"),
        ("FP_e5", 6, True, "7 to 16"),
        ("F2P_sr_h4", 16, True, "no valid width"),
        ("F3P_sr_h0", 8, True, "no valid width"),
        ("fp8_e4m3", 6, True, "only valid width is 8"),
        ("nf4", None, False, "is signed"),
        ("F2P_sr", 8, True, "Did you mean 'F2P_sr_h2'"),
    ],
)
def test_an_impossible_format_says_what_is_possible(name, bits, signed, said):
    with pytest.raises(AutodocError, match=said):
        number_format(name, bits=bits, signed=signed)


@pytest.mark.parametrize(("name", "dtype"), LIBRARY.items())
def test_rounding_is_the_librarys_cast(name, dtype):
    number = number_format(name)
    values = number.values()
    ties = ((values[1:] + values[:-1]) / 2).astype("float32")
    tried = np.concatenate([values.astype("float32"), ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    assert np.array_equal(number.nearest(tried), tried.astype(dtype).astype("float32"))


@given(st.sampled_from(["int", "FP_e3", "F2P_sr_h2", "F2P_lr_h2", "F3P_li_h3", "nf4", "fp8"]), st.floats(width=32))
def test_any_number_goes_to_the_nearest_value(name, value):
    number = number_format(name)
    inside = np.clip(np.nan_to_num(value), *number.values()[[0, -1]])
    (result,) = number.nearest(np.array([0 if np.isnan(value) else value], "float32"))
    assert result in number.values() and abs(result - inside) <= np.abs(number.values() - inside).min() * (1 + 1e-6)
