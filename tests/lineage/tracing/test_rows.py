"""The cells judge: column `n` of the source holds the number of its row, and travels with it."""

import random

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore")

TWICE = "df = pd.concat([df[:200], df[200:].reset_index(drop=True)])\n"  # labels that repeat
SPLIT = "from sklearn.model_selection import train_test_split\n"

ON_FRAMES = [
    "df[df.a > 40]",
    "df[(df.a > 40).values][10:50:3]",
    "df.loc[df.town != 'Ayr', :]",
    "df.loc[lambda d: d.a > 9]",
    "df.loc[[df.index[5], df.index[2], df.index[5]]]",
    "df.iloc[::-1].head(70).tail(60)",
    "df.iloc[[4, -1, 4]]",
    "df.take([3, 1])",
    "df.dropna()",
    "df.dropna(thresh=7, ignore_index=True)",
    "df.drop_duplicates('a', keep='last')",
    "df.drop(df.index[:3])",
    "df.query('a > @limit')",
    "df.sort_values(['town', 'a'])",
    "df.sort_values('b', ignore_index=True)",
    "df.sort_index(ascending=False)",
    "df.nlargest(40, 'c')",
    "df.sample(frac=0.8)",
    "df.sample(50, replace=True, random_state=np.random.default_rng(), ignore_index=True)",
    "df.reset_index(drop=True)",
    "df.set_index('town', drop=False).rename_axis(None)",
    "df.assign(w=df.text.str.split()).explode('w').drop(columns='w')",
    "df.groupby('town').head(20)",
    "pd.concat([df.tail(30), df.head(40)], ignore_index=True)",
    "pd.concat([part for _, part in df.groupby('y')])",
    "df.merge(towns[['town']], on='town', how='left', sort=True)",
    "pd.merge(towns[['town']], df)",
    "df.join(towns.set_index('town')[[]], on='town', how='inner')",
    "pd.DataFrame(df.values, columns=df.columns)",
]
OTHERS = [
    "df.sort_values('a', inplace=True)\nout = df",
    TWICE + "df.dropna(inplace=True)\ndf.sort_values('c', inplace=True, ignore_index=True)\nout = df",
    TWICE + "out = df.n.sort_values(ascending=False).sample(20).drop_duplicates()",
    "out = df.n[df.y == 1]",
    "out = pd.DataFrame()\nout['n'] = df.n[::2]",
    "out = pd.DataFrame([df.iloc[i] for i in (7, 3)])",
    "out = df.melt(id_vars='n', value_vars=['a', 'c'])",
    "out = pd.concat([part[part.a > 9] for part in pd.read_csv('people.csv', chunksize=99)])",
    "out = pd.read_csv('people.csv', nrows=20)[::-1]",
    "m = df[['n', 'a']].values\nout = m[m[:, 1] > 30][np.random.permutation(50)]",
    "m = df[['n', 'a']].values\nout = np.vstack([np.delete(m, [0, 5], axis=0), np.take(m, [1], axis=0), m[8]])",
    "out = df[['n', 'a']].to_numpy(copy=True)\nnp.random.shuffle(out)",
    "out = df[['n', 'a']].to_numpy(copy=True)\nnp.random.default_rng().shuffle(out)",
    "out = np.random.permutation(df.n.values)",
    "out = np.split(df[['n']].values, [100, 250])[1]",
    "out = np.array([df.n[::-1], df.a[::-1]]).T",
    "out = np.array([[r.n, r.a] for r in df[::-2].itertuples()])",
    "out = df.groupby('town').get_group('Bath')",
    "out = pd.Series(df.n.astype('Int64').array.take([5, 3, 3], allow_fill=True))",
    "out = df.groupby('town').apply(lambda g: g.sample(5))",
    "out = df.groupby('town').n.rolling(1).max()",
    "out = np.concatenate([df.n.values[200:], df.n.values[:9]])",
    "m = df[['n', 'a']].values\nout = np.zeros((20, 2))\nout[:10] = m[50:60]\nout[10:] = m[:10]",
    SPLIT + "_, out = train_test_split(df, stratify=df.y)",
    SPLIT + TWICE + "_, _, out, _ = train_test_split(df.y, df, stratify=df.y)",
    SPLIT + "out, _ = train_test_split(df[['n']].values, random_state=np.random.RandomState())",
    SPLIT + "out, _ = train_test_split(df.n.tolist())\nout = np.array(out)",
    "from sklearn.utils import shuffle\nout = shuffle(df.n.values)",
    "from sklearn.utils import resample\nout = resample(df[df.y == 1], n_samples=200)",
    "from sklearn.model_selection import KFold\nfor rest, _ in KFold(3, shuffle=True).split(df):\n    out = df.iloc[rest]",
    "from sklearn.impute import SimpleImputer\nout = SimpleImputer().fit_transform(df[df.a > 9][['n', 'b']])",
    "from imblearn.over_sampling import RandomOverSampler as S\nout, _ = S().fit_resample(df[['n']], df.y)",
    "from imblearn.under_sampling import RandomUnderSampler as S\nout, _ = S().fit_resample(df[['n']].values, df.y)",
]


def numbers_in(table):
    cells = table["n"] if hasattr(table, "columns") else np.asarray(table).reshape(len(table), -1)[:, 0]
    return [int(each) for each in cells]


def assert_rows_are_right(trace):
    frame, expected = trace.latest("last").id, numbers_in(trace.variables["out"])
    rows, source_rows = trace.pairs(frame, "people.csv")
    assert (list(rows), list(source_rows)) == (list(range(len(expected))), expected)
    back = trace.backward(frame, range(0, len(expected), 2))
    assert back.complete
    assert list(back.by_source.get("people.csv", [])) == sorted(set(expected[::2]))
    reached = [row for row, number in enumerate(expected) if number % 3 == 0]
    assert list(trace.forward("people.csv", range(0, 300, 3), frame)) == reached


@pytest.mark.parametrize(
    "code", [f"{start}out = {each}" for start in ("", TWICE) for each in ON_FRAMES] + OTHERS
)
def test_rows(follow, code):
    for module in ("sklearn", "imblearn"):
        if module in code:
            pytest.importorskip(module)
    assert_rows_are_right(follow(f"limit = 30\n{code}\nlast = out.copy()"))


@pytest.mark.parametrize("seed", range(10))
def test_chains_of_steps(follow, seed):
    steps = random.Random(seed).sample(ON_FRAMES, 8)
    code = "".join(f"if len(df) > 45:\n    df = {step}\n" for step in steps if "pd.DataFrame" not in step)
    assert_rows_are_right(
        follow(f"np.random.seed({seed})\nlimit = 30\n{TWICE}{code}out = df\nlast = out.copy()")
    )


def test_a_row_that_is_put_together_from_two_comes_from_both(follow):
    trace = follow("out = np.array([df.n[::-1], df.a]).T")
    assert list(trace.backward(trace.latest("out").id, [0]).by_source["people.csv"]) == [0, 299]


def test_both_sides_of_an_outer_join(follow):
    trace = follow("out = df.merge(towns, on='town', how='outer')")
    out = trace.variables["out"]
    for source, column in (("people.csv", "n"), ("towns.csv", "t")):
        rows, source_rows = trace.pairs(trace.latest("out").id, source)
        assert dict(zip(rows, source_rows, strict=True)) == out[column].dropna().to_dict()


@pytest.mark.parametrize(
    "code",
    [
        "df.groupby('town').a.sum().reset_index()",
        "df.groupby('town', sort=False, as_index=False).size()",
        "df.groupby(pd.Series(pd.Categorical(df.town, ['Acle', 'Ayr', 'Cork']), name='town'), observed=False).a.max().reset_index()",
        "df.pivot_table(index='town', columns='y', values='a').reset_index()",
    ],
)
def test_a_summary_comes_from_the_rows_of_its_group(follow, code):
    trace = follow(f"out = {code}")
    people, frame = trace.variables["df"], trace.latest("out").id
    for row, town in enumerate(trace.variables["out"]["town"]):
        members = list(people.n[people.town == town])
        assert list(trace.backward(frame, [row]).by_source.get("people.csv", [])) == members
        assert list(trace.forward("people.csv", members[:1], frame)) == [row] * bool(members)


def test_a_column_from_another_frame_brings_its_rows(follow):
    trace = follow("out = df[:3].copy()\nout['size'] = towns['size'][::-1]")
    assert [list(each) for each in trace.pairs(trace.latest("out").id, "towns.csv")] == [[0, 1, 2], [0, 1, 2]]


def test_a_synthetic_row_comes_from_its_class(follow):
    pytest.importorskip("imblearn")
    trace = follow(
        "from imblearn.over_sampling import SMOTE\nout, y = SMOTE().fit_resample(df[['n', 'a']], df.y)"
    )
    frame, people = trace.latest("out").id, trace.variables["df"]
    assert list(trace.backward(frame, [17]).by_source["people.csv"]) == [17]
    assert list(trace.backward(frame, [300]).by_source["people.csv"]) == list(people.n[people.y == 1])


@pytest.mark.parametrize(
    "code",
    [
        "out = np.sort(df.n.values)",
        "out = df.n.to_numpy(copy=True)[::-1].copy()\nout.sort()",
        "import random\nnumbers = df.n.tolist()\nrandom.shuffle(numbers)\nout = np.array(numbers)",
    ],
)
def test_unknown_rows_are_not_guessed(follow, code):
    trace = follow(f"{code}\nlast = out.copy()")
    back = trace.backward(trace.latest("last").id)
    assert (back.complete, back.by_source) == (False, {})


@pytest.mark.parametrize(
    ("code", "shared"),
    [
        ("one, other = df[:200], df[190:]", range(10)),
        ("one, other = df[:200], pd.read_csv('people.csv')[198:]", range(2)),
        ("one, other = df[:200].merge(towns), df[200:].merge(towns)", []),
        ("df['m'] = df.groupby('town').a.transform('mean')\none, other = df[:200], df[200:]", []),
        (
            "df = df.merge(df.groupby('town').a.mean().reset_index(), on='town')\none, other = df[:99], df[99:]",
            [],
        ),
        ("df = pd.concat([df, df[:2]])\none, other = df[:200], df[200:]", [100, 101]),
    ],
)
def test_shared_rows(follow, code, shared):
    trace = follow(code)
    assert list(trace.shared_rows(trace.latest("one").id, trace.latest("other").id)) == list(shared)
