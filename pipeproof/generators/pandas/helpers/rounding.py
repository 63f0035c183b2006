from typing import Any

import numpy as np
import pandas as pd


def round_half_up(x: Any) -> Any:
    return np.floor(x) + (x - np.floor(x) >= 0.5)


def round_half_down(x: Any) -> Any:
    return -round_half_up(-x)


def round_half_away(x: Any) -> Any:
    return np.sign(x) * round_half_up(abs(x))


def round_half_to_zero(x: Any) -> Any:
    return np.sign(x) * round_half_down(abs(x))


def round_away(x: Any) -> Any:
    return np.sign(x) * np.ceil(abs(x))


def round_doubles(values: pd.Series, digits: int, rounding: Any) -> pd.Series:
    """Rounds decimals as they are written: 2.675 is a tie, whatever its double is."""
    up, down = 10.0 ** max(digits, 0), 10.0 ** max(-digits, 0)
    scaled = values * up / down
    edge = np.rint(scaled * 2) / 2
    scaled = scaled.mask((edge * down / up == values).fillna(False), edge)
    rounded = rounding(scaled) * down / up + 0.0  # the sum leaves no negative zero
    return rounded.where((scaled.abs() < 2**52).fillna(False), values)


def round_integers(values: pd.Series, unit: int, rounding: Any) -> pd.Series:
    """Only the remainder becomes a double, so large integers stay exact."""
    rest = np.fmod(values, 2 * unit)
    return values - rest + rounding(rest / unit).astype("Int64") * unit
