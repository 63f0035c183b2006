format: 1
calls:
  - {of: numpy, names: loadtxt genfromtxt, params: fname, roles: {path: fname}, columns: read, rows: read, returns: array}
  - {of: numpy, names: load, params: file, roles: {path: file}, columns: read, rows: read, returns: array}
  - {of: numpy, names: save savetxt, params: path data, data: data, does: write, columns: none, rows: none, returns: value}
  - of: numpy
    names: array asarray asanyarray ascontiguousarray asmatrix matrix copy float32 float64 int32 int64
    params: a
    columns: keep
    rows: same
    returns: array
  - {of: scipy.sparse, names: csr_matrix csc_matrix coo_matrix csr_array, params: a, columns: keep, rows: same, returns: array}
  - of: numpy
    names: >
      log log1p log2 log10 exp expm1 sqrt cbrt square abs absolute fabs sign sin cos tan tanh arcsin arccos arctan
      arcsinh radians deg2rad floor ceil rint trunc round around negative reciprocal nan_to_num digitize
    params: x
    columns: each
    rows: same
    yields: number
  - {of: numpy, names: isnan isinf isfinite logical_not isin, params: x, columns: each, rows: same, yields: bool}
  - {of: scipy.stats, names: zscore, params: a, columns: each, rows: same}
  - {of: scipy.special, names: boxcox1p expit logit, params: x, columns: each, rows: same}
  - of: numpy
    names: >
      add subtract multiply divide true_divide floor_divide power mod remainder maximum minimum fmax fmin hypot arctan2
      logical_and logical_or logical_xor equal not_equal greater greater_equal less less_equal
    params: x1 x2
    data: x1 x2
    columns: each
    rows: same
  - {of: numpy, names: clip, params: a a_min a_max, data: a a_min a_max, columns: each, rows: same}
  - {of: numpy, names: where, params: condition x y, data: condition x y, columns: each, rows: same, returns: array}
  - {of: numpy, names: select, params: condlist choicelist default, data: condlist choicelist default, columns: all, rows: same, returns: array}
  - {of: numpy, names: dot matmul, params: a b, data: a b, columns: all, rows: same, returns: array}
  - {of: numpy, names: cumsum cumprod, params: a axis, columns: each, rows: window}
  - of: numpy
    names: sum mean median min max amin amax std var prod average any all argmax argmin nansum nanmean nanmedian nanmin nanmax nanstd count_nonzero
    params: a axis
    columns: reduce
    rows: all
  - {of: numpy, names: percentile quantile nanpercentile nanquantile, params: a q axis, columns: reduce, rows: all}
  - {of: numpy.linalg, names: norm, params: x ord axis, columns: reduce, rows: all}
  - {of: numpy, names: unique bincount, params: ar, columns: each, rows: all, returns: array}
  - {of: numpy, names: concatenate stack, params: arrays axis, columns: concat, rows: concat, returns: array}
  - {of: numpy, names: append, params: arr values axis, data: arr values, columns: concat, rows: concat, returns: array}
  - {of: numpy, names: hstack column_stack, params: tup, columns: beside, rows: same, returns: array}
  - {of: scipy.sparse, names: hstack, params: blocks, columns: beside, rows: same, returns: array}
  - {of: numpy scipy.sparse, names: vstack, params: tup, columns: under, rows: under, returns: array}
  - {of: numpy, names: c_, attribute: true, params: key, columns: beside, rows: same, returns: array}
  - {of: numpy, names: r_, attribute: true, params: key, columns: under, rows: under, returns: array}
  - {of: numpy, names: take, params: a indices axis, roles: {key: indices}, columns: take, rows: key}
  - {of: numpy, names: delete, params: arr obj axis, roles: {key: obj}, columns: delete, rows: filter, returns: array}
  - {of: numpy, names: reshape ravel squeeze expand_dims atleast_2d, params: a, columns: reshape, rows: same, returns: array}
  - {of: numpy, names: transpose, params: a, columns: all, rows: all, returns: array}
  - {of: numpy, names: zeros ones full empty eye arange linspace zeros_like ones_like shape, columns: none, rows: none, returns: value}
  - {of: numpy.random, names: rand randn random normal uniform randint seed, columns: none, rows: none, returns: value}
  - {of: numpy.random, names: permutation, params: x, columns: keep, rows: sort, returns: array}
  - {of: numpy.random, names: shuffle, params: x, columns: keep, rows: sort, mutates: true}
  - {of: copy, names: copy deepcopy, params: x, columns: keep, rows: same}

  - {of: numpy.ndarray, names: __getitem__, params: key, columns: position, rows: key}
  - {of: numpy.ndarray, names: take, params: indices axis, roles: {key: indices}, columns: take, rows: key}
  - {of: numpy.ndarray, names: copy tolist toarray todense tocsr tocsc to_numpy, columns: keep, rows: same}
  - {of: numpy.ndarray, names: astype round clip __neg__ __invert__ __abs__, columns: each, rows: same}
  - {of: numpy.ndarray, names: codes, attribute: true, columns: each, rows: same}
  - {of: numpy.ndarray, names: reshape ravel flatten squeeze, columns: reshape, rows: same}
  - {of: numpy.ndarray, names: sum mean min max std var prod any all argmax argmin, params: axis, columns: reduce, rows: all}
  - {of: numpy.ndarray, names: cumsum cumprod, params: axis, columns: each, rows: window}
  - {of: numpy.ndarray, names: dot, params: b, data: self b, columns: all, rows: same}
  - {of: numpy.ndarray, names: T, attribute: true, columns: all, rows: all}
  - {of: numpy.ndarray, names: transpose, columns: all, rows: all}
  - {of: numpy.ndarray, names: shape size ndim dtype, attribute: true, columns: none, rows: none, returns: value}
