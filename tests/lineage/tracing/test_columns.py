"""Each case makes `out`. Its columns are spelled by their origins: `a+b`, with `?` before what is only possible."""

import pytest

NUMBERS = "df = df[['a', 'b', 'c']]\n"
ARRAY = "m = df[['a', 'b', 'c']].to_numpy(copy=True)\n"


def spelled(columns):
    def spell(lineage):
        certain, possible = (
            "+".join(sorted({o.column for o in each})) for each in (lineage.origins, lineage.possible)
        )
        return certain + f"?{possible}" * bool(possible or lineage.unknown) or "-"

    return " ".join(spell(column.lineage) for column in columns)


PANDAS = [
    ("out = df.drop(columns=df.columns[:4])", "town text y"),
    ("out = df.drop(['n', 'text', 'town'], axis=1).dropna()", "a b c y"),
    ("out = df.iloc[:, 1:-3]", "a b c"),
    ("out = df.loc[df.y == 1, 'a':'c']", "a b c"),
    ("out = df.select_dtypes('number').filter(regex='^[a-c]$')", "a b c"),
    ("out = df[[c for c in df.columns if len(c) == 1 and c != 'y']]", "n a b c"),
    ("out = df.rename(columns={'a': 'b', 'b': 'a'})[['a']]", "b"),
    ("df.columns = list('1234567')\nout = df[['2', '7']]", "a y"),
    ("df.columns = [c.upper() for c in df]\nout = df.A", "a"),
    ("out = df.pop('y')", "y"),
    (NUMBERS + "df.pop('b')\nout = df", "a c"),
    (NUMBERS + "del df['a']\nout = df", "b c"),
    (NUMBERS + "df.drop(columns='a', inplace=True)\nout = df", "b c"),
    (NUMBERS + "held = {'x': df}\nheld['x'].drop(columns='a', inplace=True)\nout = df", "b c"),
    ("out = df[['a']]\nout.insert(0, 'z', df.c * 2)", "c a"),
    ("out = 1 - np.log1p(df.a) / abs(df['c'])", "a+c"),
    ("out = df[['a']]\nout['a'] = df.c", "c"),
    ("out = df[['a']]\nout['a'] += df.c", "a+c"),
    ("out = df[['a']]\nout.a = df.c", "c"),
    ("out = df.a.copy()\nout += df.y", "a+y"),
    ("out = df[['a']]\nout['p'], out['q'] = df.b, df.c", "a b c"),
    ("out = df[['a']]\nout[['p', 'q']] = df[['c', 'b']]", "a c b"),
    ("out = df[['a']]\nout.loc[df.y == 1, 'z'] = 1", "a y"),
    ("out = df[['a', 'c']]\nout.loc[df.y == 1, 'c'] = df.b", "a b+c+y"),
    ("out = df[['a', 'c']]\nout.iloc[:, 0] = df.n", "n c"),
    ("out = df[['a', 'c']]\nout[out > 5] = 0", "a c"),
    ("out = np.where(df.a > 3, df.b, 0)", "a+b"),
    ("out = np.select([df.a > 3, df.y == 1], [df.b, 2], 0)", "a+b+y"),
    ("out = df.b.fillna(df.c.mean())", "b+c"),
    ("out = df.b.fillna(float(df.c.mode()[0]))", "b+c"),
    ("out = df.town.fillna(df.text.mode()[0])", "text+town"),
    (NUMBERS + "out = df.fillna(df.mean())", "a b c"),
    (NUMBERS + "out = df.fillna(df.mean().to_dict())", "a b c"),
    (NUMBERS + "out = df.fillna({'a': int(df.a.max()), 'b': df.c.median()})", "a b+c c"),
    (NUMBERS + "out = (df - df.mean()) / df.std()", "a b c"),
    (NUMBERS + "low = df.quantile(0.25)\nout = df.a - low['c']", "a+c"),
    (NUMBERS + "out = df.sum(axis=1)", "a+b+c"),
    (NUMBERS + "out = df.div(df.c, axis=0)", "a+c b+c c"),
    (NUMBERS + "out = df.apply(lambda s: s / s.max())", "a b c"),
    (NUMBERS + "for c in df:\n    df[c] = df[c].fillna(df[c].mode()[0])\nout = df", "a b c"),
    ("out = df.a / len(df) * df.shape[1]", "a"),
    ("out = df.text.str.split().str[0].str.len()", "text"),
    ("out = df.text.str.split(expand=True)", "text text"),
    ("out = pd.to_datetime(df.a, unit='D').dt.month", "a"),
    ("out = df.town.astype('category').cat.codes", "town"),
    ("out, names = pd.factorize(df.town)", "town"),
    ("out = pd.cut(df.a, [0, 30, 99])", "a"),
    ("out = pd.get_dummies(df[['town', 'a']], drop_first=True)", "a town town"),
    (
        "df['town_x'] = df.y\nout = pd.get_dummies(df[['town', 'town_x']], columns=['town', 'town_x'])",
        "town town town y y",
    ),
    (
        "out = pd.get_dummies(df[['town', 'y']], columns=['y', 'town'], prefix='', prefix_sep='')",
        "y y town town town",
    ),
    ("out = df.town.map(df.groupby('town').y.mean())", "town+y"),
    ("means = df.groupby('town').y.mean().to_dict()\nout = df.town.map(means)", "town+y"),
    ("means = df.groupby('town').y.mean().to_dict()\nout = df.town.apply(lambda t: means[t])", "town+y"),
    ("out = df.groupby('town').b.transform('mean')", "b+town"),
    ("out = df.groupby('town')['b'].transform(lambda s: s.fillna(s.mean()))", "b+town"),
    ("out = df.groupby('town').cumcount()", "town"),
    ("out = df.groupby('town')[['a', 'b']].mean().reset_index()", "town a b"),
    ("out = df.groupby('town', as_index=False).agg(p=('a', 'sum'), q=('c', 'max'))", "town a c"),
    ("out = df.groupby(['town', 'y']).agg({'a': ['min', 'max'], 'c': 'sum'}).reset_index()", "town y a a c"),
    ("out = df.groupby('town').size().reset_index(name='k')", "town town"),
    ("out = df.town.value_counts().reset_index()", "town town"),
    ("out = df.a.rolling(3).mean().shift(1)", "a"),
    ("out = df[['a', 'c']].rolling(3).mean()", "a c"),
    ("out = df[['a', 'town']].merge(towns)", "a town t size"),
    ("out = df[['a', 'town']].merge(towns.rename(columns={'size': 'a'}), on='town')", "a town t size"),
    ("out = pd.merge(df[['y']], towns, left_on='y', right_on='t', how='left')", "y t town size"),
    ("out = df[['a', 'town']].join(towns.set_index('town'), on='town')", "a town t size"),
    ("out = pd.concat([df.a, df[['c', 'y']]], axis=1)", "a c y"),
    ("out = pd.concat([df[['a', 'b']], df[['c', 'y']].rename(columns={'c': 'a'})])", "a+c b y"),
    ("out = df.set_index('a')[['c']].reset_index()", "a c"),
    ("out = pd.read_csv('people.csv', index_col='a').index", "a"),
    ("out = df.pivot_table(index='town', columns='y', values='a').reset_index()", "town a+y a+y"),
    ("out = df.melt(id_vars='n', value_vars=['a', 'c'])", "n - a+c"),
    ("out = df[['a', 'b']].assign(p=df.c, q=lambda d: d.a + d.p, r=1)", "a b c a+c -"),
    ("def less(d, name):\n    return d.drop(columns=name)\nout = df[['a', 'b']].pipe(less, 'a')", "b"),
    ("out = df.eval('a * c + 1')", "a+c"),
    ("out = df.apply(lambda r: r.a + r['c'], axis=1)", "a+c"),
    ("out = df.apply(lambda r: r.a if r.n < 290 else r.c, axis=1)", "a+c+n"),
    ("def kind(r):\n    if r['a'] > 50:\n        return 1\n    return 0\nout = df.apply(kind, axis=1)", "a"),
    (
        "def kind(r):\n    p, q = r.iloc[0], r.iloc[1]\n    return p\nout = df[['a', 'c', 'y']].apply(kind, axis=1)",
        "a+c",
    ),
    ("out = df[['town', 'text']].apply(' '.join, axis=1)", "text+town"),
    ("out = df[['town', 'text']].apply(lambda r: ' '.join(r), axis=1)", "text+town"),
    ("out = pd.DataFrame({'p': df.a, 'q': df.c.values, 'r': 1})", "a c -"),
    ("out = pd.DataFrame(df[['a', 'c']].values, columns=['c', 'a'])", "a c"),
    (
        "df[['a', 'c']].to_csv('kept.csv', index=False)\nout = pd.read_csv('kept.csv').rename(columns=str.upper)",
        "a c",
    ),
    ("out = pd.concat([part[['a']] for part in pd.read_csv('people.csv', chunksize=99)])", "a"),
    ("out = pd.read_csv('people.csv', header=None, skiprows=1)[[1, 6]]", "1 6"),
]
GROUPS_AND_MORE = [
    ("out = df.groupby('town').apply(lambda g: g.a.mean())", "a"),
    ("out = df.groupby('town').apply(lambda g: pd.Series({'p': g.a.sum(), 'q': g.y.max()}))", "a y"),
    ("out = df.groupby('town').a.rolling(3).mean()", "a+town"),
    ("out = df.set_index(pd.to_datetime(df.n, unit='D'))[['a', 'c']].resample('W').mean()", "a c"),
    ("out = df.apply(lambda r: pd.Series({'p': r.a, 'q': r.y}), axis=1)", "a y"),
    (
        "def more(r):\n    r['z'] = r['a'] * 2\n    return r\nout = df[['a', 'y']].apply(more, axis=1)",
        "a y a",
    ),
    ("out = df.a.replace(0, df.c.mean())", "a+c"),
    ("_, out = df[['a']].align(df[['y']], axis=0)", "y"),
    ("out = pd.concat(pd.read_csv(name)[['a']] for name in ['people.csv'] * 2)", "a"),
    ("out = pd.DataFrame(list(zip(df.a, df.y)), columns=['p', 'q'])", "a y"),
    ("out = np.array([df.a, df.c]).T", "a c"),
    ("df['noise'] = np.random.rand(300)\ndf['zero'] = np.zeros(300)\nout = df[['noise', 'zero']]", "noise -"),
]
NUMPY = [
    (ARRAY + "out = m[:, [2, 0]]", "c a"),
    (ARRAY + "out = m[m[:, 0] > 9, -1].reshape(-1, 1)", "c"),
    (ARRAY + "out = m[..., 1:][:, 0, None]", "b"),
    (ARRAY + "out = np.delete(m, 1, axis=1)", "a c"),
    (ARRAY + "out = (m - m.mean(axis=0)) / np.std(m, axis=0)", "a b c"),
    (ARRAY + "out = np.c_[np.ones(len(m)), m[:, :2], df.y]", "- a b y"),
    (ARRAY + "out = np.hstack([m[:, 2:], m[:, :1] ** 2])", "c a"),
    (ARRAY + "out = np.append(arr=np.ones((300, 1)), values=m, axis=1)", "- a b c"),
    (ARRAY + "out = np.vstack([m, m[:, ::-1]])", "a+c b a+c"),
    (ARRAY + "out = m @ np.ones((3, 2))", "a+b+c a+b+c"),
    (ARRAY + "m[:, 1] = df.y\nout = m", "a y c"),
    (ARRAY + "view = m[:, 1]\nview[:] = df.y\nout = m", "a b+y c"),
    ("out = np.zeros((300, 2))\nout[:, 1] = df.a", "- a"),
    ("out = np.array(['no', 'yes'])[df.y.values]", "y"),
]
PYTHON = [
    (
        "both = pd.concat([df, towns])\nout = pd.Series([t.split('a')[0] for t in both.town])",
        "town",
    ),
    ("out = pd.Series([len(t.split()) for t in df.text])", "text"),
    ("out = np.array([p * q for p, q in zip(df.a, df.c)])", "a+c"),
    ("out = np.array(list(map(len, df.text)))", "text"),
    (
        "import re\nall = []\nfor i in range(300):\n    t = re.sub('w', '', df['text'][i])\n    all.append(t.lower())\nout = np.array(all)",
        "text",
    ),
    (
        "xs, ys = [], []\nfor p, q in zip(df.a, df.y):\n    xs.append(p)\n    ys.append(q)\nout = np.array(xs)",
        "a",
    ),
    ("def load(d):\n    return list(d.a), list(d.y)\nxs, ys = load(df)\nout = np.array(xs + [0])", "a"),
    ("xs = []\nfor _, r in df.iterrows():\n    xs.append(r['a'] + r.c)\nout = pd.Series(xs)", "a+c"),
    ("out = pd.Series([r.a for r in df.itertuples()])", "a"),
    (
        "out = df[['n']]\nfor i in df.index:\n    if df.at[i, 'a'] > 9:\n        out.at[i, 'z'] = len(df.loc[i, 'text'])",
        "n a+text",
    ),
    ("out = df[['n']]\nif df.y.nunique() == 2:\n    out['z'] = df.a", "n a"),
    ("out = pd.concat([part[['a']] for _, part in df.groupby('town')])", "a"),
    ("out = pd.DataFrame([[r.a, r.y] for r in df.itertuples()])", "a y"),
    (
        "rows = []\nfor r in df.itertuples():\n    rows.append([r.a, r.y])\nout = pd.DataFrame(rows)",
        "?a+y ?a+y",
    ),
]
UNKNOWN = [
    ("out = np.fft.rfft(df.a).real", "?a"),
    ("out = np.kron(df[['a', 'c']], df[['y']][:1])", "?a+c+y ?a+c+y"),
    ("out = df[['a']]\nout['z'] = np.convolve(df.y, [1], 'same')", "a ?y"),
    (ARRAY + "np.put(m, range(900), df.y)\nout = m", "?a+b+c+y ?a+b+c+y ?a+b+c+y"),
    (NUMBERS + "exec('df[\"z\"] = 1')\nout = df.copy()", "a b c ?a+b+c"),
]


@pytest.mark.parametrize(("code", "expected"), PANDAS + GROUPS_AND_MORE + NUMPY + PYTHON + UNKNOWN)
def test_columns(follow, code, expected):
    assert spelled(follow(code + "\nlast = out.copy()").latest("last").columns) == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "write", ["df['b'].fillna(df.y, inplace=True)", "df['b'][df.y > 0] = 0", "df.b.loc[:50] = df.y"]
)
def test_a_chained_write_counts_where_pandas_carries_it_out(follow, write):
    trace = follow(f"was = df.b.copy()\n{write}\nlast = df[['b']].copy()")
    is_lost = trace.variables["last"]["b"].equals(trace.variables["was"])
    assert spelled(trace.latest("last").columns) == ("b" if is_lost else "b+y")


SKLEARN = """\
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import *
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import *
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier as Tree
X = df[['a', 'c', 'n']]
"""
OWN_STEP = """\
class Ratio(BaseEstimator, TransformerMixin):
    def __init__(self, over):
        self.over = over
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return np.c_[X[:, 0] / X[:, self.over]]
"""
BY_COLUMN = "make_column_transformer((StandardScaler(), ['a']), (OneHotEncoder(), ['town']), ('drop', ['y']))"
MODELS = [
    ("Tree().fit(StandardScaler().fit_transform(X)[:, :2], df.y)", "a c"),
    ("Tree().fit(PCA(2).fit(X).transform(X), df.y)", "a+c+n a+c+n"),
    ("Tree().fit(OneHotEncoder(drop='first').fit_transform(df[['town', 'y']]), df.y)", "town town y"),
    ("Tree().fit(SimpleImputer(add_indicator=True).fit_transform(df[['b', 'a']]), df.y)", "b a b"),
    (
        "Tree().fit(SelectKBest(k=1).fit_transform(df[['a', 'y', 'c']] + df[['a', 'y', 'c']].mean(), df.y), df.y)",
        "y",
    ),
    (
        "Tree().fit(TfidfVectorizer(max_features=2).fit_transform(df.text.tolist()), LabelEncoder().fit_transform(df.y))",
        "text text",
    ),
    (f"make_pipeline({BY_COLUMN}, Tree()).fit(df, df.y)", "a town town town"),
    (f"cross_val_score(make_pipeline({BY_COLUMN}, Tree()), df, df.y, cv=2)", "a town"),
    (f"GridSearchCV(make_pipeline({BY_COLUMN}, Tree()), {{}}, cv=2).fit(df, df.y)", "a town town town"),
    (
        f"step = {BY_COLUMN}.fit(df)\nTree().fit(step.transform(df[df.columns[::-1]]), df.y)",
        "a town town town",
    ),
    (
        "make_pipeline(ColumnTransformer([('s', MinMaxScaler(), [2])], remainder='passthrough'), Tree()).fit(X.values, df.y)",
        "n a c",
    ),
    (
        "cross_val_score(make_pipeline(make_column_transformer((OrdinalEncoder(), make_column_selector('^to'))), Tree()), df, df.y, cv=2)",
        "town",
    ),
    ("make_pipeline(make_union(FunctionTransformer(np.log1p), PCA(1)), Tree()).fit(X, df.y)", "a c n a+c+n"),
    ("make_pipeline(FunctionTransformer(lambda d: d[['c']]), Tree()).fit(df, df.y)", "c"),
    (
        OWN_STEP + "make_pipeline(SimpleImputer(), make_union(Ratio(1), Ratio(0)), Tree()).fit(X, df.y)",
        "a+c a",
    ),
    (OWN_STEP + "cross_val_score(make_pipeline(SimpleImputer(), Ratio(1), Tree()), X, df.y, cv=2)", "a+c"),
    (
        "from sklearn.random_projection import *\nclass Odd(GaussianRandomProjection): pass\nmake_pipeline(Odd(1), Tree()).fit(X, df.y)",
        "?a+c+n",
    ),
    ("first = Tree().fit(df[['c']], df.y)\nTree().fit(first.predict_proba(df[['c']])[:, :1], df.y)", "c"),
    ("from imblearn.over_sampling import SMOTE\nTree().fit(*SMOTE().fit_resample(X, df.y))", "a c n"),
    (
        "from imblearn import pipeline, under_sampling as u\npipeline.make_pipeline(u.NearMiss(), Tree()).fit(X, df.y)",
        "a c n",
    ),
    ("import xgboost\nxgboost.XGBClassifier(n_estimators=1, n_jobs=1).fit(X, df.y)", "a c n"),
    ("import xgboost\nxgboost.train({'nthread': 1}, xgboost.DMatrix(X, label=df.y), 1)", "a c n"),
    (
        "import lightgbm\nlightgbm.LGBMClassifier(n_estimators=1, n_jobs=1, verbose=-1).fit(X.values, df.y)",
        "a c n",
    ),
    (
        "import lightgbm\nlightgbm.train({'verbose': -1, 'num_threads': 1}, lightgbm.Dataset(X, df.y), 1)",
        "a c n",
    ),
]


@pytest.mark.parametrize(("code", "expected"), MODELS)
def test_what_a_model_sees(follow, code, expected):
    for module in ("sklearn", *(name for name in ("imblearn", "xgboost", "lightgbm") if name in code)):
        pytest.importorskip(module)
    model = follow(SKLEARN + code).graph.models[-1]
    assert (spelled(model.features), spelled(model.labels)) == (expected, "y")
