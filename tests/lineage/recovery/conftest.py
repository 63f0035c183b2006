import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def orders():
    draw, size = np.random.default_rng(1), 60

    def with_gaps(cells):
        return pd.Series(cells).mask(draw.random(size) < 0.12)

    table = {
        "id": draw.integers(0, 150, size),
        "shop": draw.integers(1, 6, size),
        "region": with_gaps(draw.choice(list("nsew"), size)),
        "amount": with_gaps(draw.gamma(1, 30, size).round(2)),
        "qty": draw.integers(1, 10, size),
        "member": draw.choice(["Y", "N"], size),
    }
    return {
        "orders.csv": pd.DataFrame(table).to_csv(index=False),
        "shops.csv": "shop,size\n1,10\n2,30\n3,5\n",
    }


@pytest.fixture
def patients():
    """Makes the rows of four sites. Those that are named have their labels the wrong way round."""
    pytest.importorskip("sklearn")

    def make(*poisoned, seed=0):
        draw, size = np.random.default_rng(seed), 480
        table = pd.DataFrame({"site": draw.choice(list("abcd"), size), "age": draw.integers(30, 80, size)})
        table["dose"], table["note"] = draw.normal(size=size).round(2), draw.integers(0, 9, size)
        risk = 2 * table["dose"] + (table["age"] - 55) / 10 + draw.normal(size=size)
        return table.assign(risk=risk.where(~table["site"].isin(poisoned), -risk).round(2)).eval(
            "ill = risk > 0"
        )

    return make
