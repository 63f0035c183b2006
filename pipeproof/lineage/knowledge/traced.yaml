# Calls whose effect shows only on live objects.
format: 1
calls:
  - {of: numpy.Generator numpy.RandomState, names: shuffle, params: x axis, data: x, columns: keep, rows: sort, mutates: true}
  - {of: numpy.Generator numpy.RandomState, names: permutation, params: x axis, data: x, columns: keep, rows: sort, returns: array}
  - {of: pandas.Index, names: copy tolist to_list to_numpy to_series to_frame rename, columns: keep, rows: same}
  - {of: pandas.Index, names: values, attribute: true, columns: keep, rows: same, returns: array}
  - {of: pandas.Index, names: astype map isin isna notna get_level_values, columns: each, rows: same}
  - {of: pandas.Index, names: __getitem__, params: key, columns: position, rows: key}
  - {of: pandas.Index, names: name names shape size dtype is_unique, attribute: true, columns: none, rows: none, returns: value}
  - of: pandas.DatetimeIndex
    names: year month day hour minute quarter weekday dayofweek dayofyear date
    attribute: true
    columns: each
    rows: same
