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
  - {of: pandas.DataFrame, names: from_dict from_records, params: data orient, data: data, columns: construct, rows: same, returns: frame}
  - {of: pandas.DataFrame pandas.Series, names: align, params: other join axis, data: self other, columns: select, rows: key, live: true}
  - {of: pandas.GroupBy, names: apply, params: func, columns: apply, rows: group, live: true}
  - {of: pandas.GroupBy, names: get_group, columns: keep, rows: filter, returns: frame}
  - {of: pandas.GroupBy, names: rolling expanding ewm, columns: keep, rows: same, returns: window}
  - {of: pandas.DataFrame pandas.Series, names: resample, params: rule, columns: group, rows: same, returns: groups}
  - {of: pandas.Resampler, names: __getitem__, params: key, columns: item, rows: same, returns: groups}
  - {of: pandas.Resampler, names: agg aggregate sum mean median min max std var count size first last, params: func, columns: aggregate, rows: group}
  - {of: numpy, names: split array_split vsplit, params: ary indices_or_sections axis, columns: keep, rows: split}
  - {of: scipy.stats, names: boxcox yeojohnson rankdata, params: x, columns: each, rows: same, returns: array}
  - {of: estimator, names: labels_, attribute: true, does: predict, columns: all, rows: same, returns: array}
  - {of: xgboost.DMatrix lightgbm.Dataset, names: set_label, params: label, roles: {labels: label}, does: bundle}
