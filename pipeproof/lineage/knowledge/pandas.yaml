format: 1
calls:
  # Sources
  - {of: pandas, names: read_csv read_table read_fwf, params: filepath_or_buffer sep, roles: {path: filepath_or_buffer}, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_parquet read_feather read_orc, params: path, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_pickle read_stata read_sas, params: filepath_or_buffer, roles: {path: filepath_or_buffer}, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_excel, params: io sheet_name, roles: {path: io}, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_json read_hdf, params: path_or_buf, roles: {path: path_or_buf}, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_sql read_sql_query, params: sql con, roles: {path: sql}, columns: read, rows: read, returns: frame}
  - {of: pandas, names: read_sql_table, params: table_name con, roles: {path: table_name}, columns: read, rows: read, returns: frame}

  # Functions
  - {of: pandas, names: DataFrame, params: data index columns, columns: construct, rows: same, returns: frame}
  - {of: pandas, names: Series Categorical Index DatetimeIndex array, params: data, columns: keep, rows: same, returns: series}
  - {of: pandas, names: concat, params: objs axis, columns: concat, rows: concat, returns: frame}
  - {of: pandas, names: merge, params: left right how on left_on right_on, data: left right, columns: merge, rows: join, returns: frame}
  - {of: pandas, names: merge_asof merge_ordered, params: left right on, data: left right, columns: merge, rows: join, returns: frame}
  - {of: pandas, names: get_dummies, params: data prefix prefix_sep dummy_na columns, columns: expand, rows: same, returns: frame}
  - {of: pandas, names: to_numeric, params: arg, columns: each, rows: same, yields: number}
  - {of: pandas, names: to_datetime to_timedelta, params: arg, columns: each, rows: same}
  - {of: pandas, names: cut qcut, params: x, columns: each, rows: same}
  - {of: pandas, names: isna isnull notna notnull, params: obj, columns: each, rows: same, yields: bool}
  - {of: pandas, names: factorize, params: values, columns: each, rows: same, yields: number, returns: array}
  - {of: pandas, names: unique, params: values, columns: each, rows: all, returns: array}
  - {of: pandas, names: pivot pivot_table, params: data values index columns, columns: pivot, rows: group}
  - {of: pandas, names: melt, params: frame id_vars value_vars, columns: melt, rows: repeat}
  - {of: pandas, names: crosstab, params: index columns values, data: index columns values, columns: all, rows: all, returns: frame}

  # Rows
  - {of: pandas.DataFrame pandas.Series, names: copy infer_objects convert_dtypes rename_axis, columns: keep, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: dropna drop_duplicates query truncate between_time, columns: keep, rows: filter}
  - {of: pandas.DataFrame pandas.Series, names: head tail, params: n, columns: keep, rows: filter}
  - {of: pandas.DataFrame pandas.Series, names: sort_values sort_index, columns: keep, rows: sort}
  - {of: pandas.DataFrame pandas.Series, names: nlargest nsmallest, columns: keep, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: sample, params: n frac replace, columns: keep, rows: sample}
  - {of: pandas.DataFrame pandas.Series, names: explode, columns: keep, rows: repeat}
  - {of: pandas.Series, names: repeat, columns: keep, rows: repeat}
  - {of: pandas.DataFrame pandas.Series, names: reindex, params: labels, columns: select, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: __getitem__ get, params: key, columns: item, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: loc at, attribute: true, columns: label, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: iloc iat, attribute: true, columns: position, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: take, params: indices axis, roles: {key: indices}, columns: take, rows: key}
  - {of: pandas.DataFrame pandas.Series, names: drop, params: labels axis, columns: drop, rows: filter}

  # Columns
  - {of: pandas.DataFrame, names: filter, params: items like regex axis, columns: select, rows: filter}
  - {of: pandas.DataFrame, names: select_dtypes _get_numeric_data, params: include exclude, columns: some, rows: same}
  - {of: pandas.DataFrame, names: rename set_axis add_prefix add_suffix, params: mapper, columns: rename, rows: same}
  - {of: pandas.Series, names: rename set_axis add_prefix add_suffix, params: index, columns: rename, rows: same}
  - {of: pandas.DataFrame, names: assign, columns: assign, rows: same}
  - {of: pandas.DataFrame, names: insert, params: loc column value, columns: insert, rows: same, mutates: true}
  - {of: pandas.DataFrame, names: pop, params: item, roles: {key: item}, columns: pop, rows: same, mutates: true, returns: series}
  - {of: pandas.DataFrame, names: set_index, params: keys, columns: setIndex, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: reset_index, params: level, columns: resetIndex, rows: same}
  - {of: pandas.DataFrame, names: merge, params: right how on left_on right_on, data: self right, columns: merge, rows: join}
  - {of: pandas.DataFrame, names: join, params: other on how lsuffix rsuffix, data: self other, columns: merge, rows: join}
  - {of: pandas.DataFrame pandas.Series, names: append _append, params: other, data: self other, columns: under, rows: under}
  - {of: pandas.DataFrame, names: eval, params: expr, columns: eval, rows: same}
  - {of: pandas.DataFrame, names: apply, params: func axis, columns: apply, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: pipe, params: func, columns: pipe}
  - {of: pandas.DataFrame, names: pivot pivot_table, params: values index columns, columns: pivot, rows: group}
  - {of: pandas.DataFrame, names: melt, params: id_vars value_vars, columns: melt, rows: repeat}
  - {of: pandas.DataFrame, names: columns dtypes, attribute: true, columns: names, rows: none, returns: value}
  - {of: pandas.DataFrame, names: keys, columns: names, rows: none, returns: value}
  - {of: pandas.DataFrame pandas.Series, names: index, attribute: true, columns: index, rows: same, returns: series}
  - {of: pandas.DataFrame, names: T, attribute: true, columns: all, rows: all}
  - {of: pandas.DataFrame pandas.Series, names: transpose stack unstack corr cov, columns: all, rows: all}

  # Values
  - of: pandas.DataFrame pandas.Series
    names: >
      abs round tz_localize tz_convert
      to_period to_timestamp __neg__ __pos__ __invert__ __abs__
    columns: each
    rows: same
  - {of: pandas.DataFrame pandas.Series, names: astype, params: dtype, columns: each, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: isna isnull notna notnull isin between, columns: each, rows: same, yields: bool}
  - {of: pandas.DataFrame pandas.Series, names: applymap map transform, params: func, columns: each, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: replace, params: to_replace value, data: self to_replace value, columns: each, rows: same}
  - {of: pandas.Series, names: apply, params: func, columns: each, rows: same}
  - {of: pandas.Series, names: map, params: arg, data: self arg, columns: each, rows: same}
  - {of: pandas.Series, names: factorize argsort, columns: each, rows: same, returns: array}
  - {of: pandas.DataFrame pandas.Series, names: fillna, params: value, data: self value, columns: each, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: clip, params: lower upper, data: self lower upper, columns: each, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: where mask, params: cond other, data: self cond other, columns: each, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: update, params: other, data: self other, columns: each, rows: same, mutates: true}
  - of: pandas.DataFrame pandas.Series
    names: >
      add sub subtract mul multiply div divide truediv floordiv mod pow radd rsub rmul rdiv rtruediv eq ne lt le gt ge
      combine_first combine
    params: other axis
    data: self other
    columns: each
    rows: same
  - {of: pandas.DataFrame pandas.Series, names: dot, params: other, data: self other, columns: all, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: duplicated, params: subset, columns: all, rows: window, returns: series}
  - of: pandas.DataFrame pandas.Series pandas.GroupBy
    names: ffill bfill pad backfill interpolate cumsum cumprod cummax cummin rank
    columns: each
    rows: window
  - {of: pandas.DataFrame pandas.Series pandas.GroupBy, names: shift diff pct_change, columns: each, rows: window, lags: true}
  - of: pandas.DataFrame pandas.Series
    names: sum mean median min max std var sem prod count nunique any all mode skew kurt kurtosis idxmax idxmin
    params: axis
    columns: reduce
    rows: all
  - {of: pandas.DataFrame pandas.Series, names: quantile agg aggregate, params: func axis, columns: reduce, rows: all}
  - {of: pandas.DataFrame pandas.Series, names: describe value_counts to_dict, columns: each, rows: all}
  - {of: pandas.Series, names: unique item, columns: each, rows: all}

  # Other shapes of the same data
  - {of: pandas.DataFrame pandas.Series, names: values, attribute: true, columns: keep, rows: same, returns: array}
  - {of: pandas.Series, names: array, attribute: true, columns: keep, rows: same, returns: array}
  - {of: pandas.DataFrame pandas.Series, names: to_numpy as_matrix ravel tolist to_list, columns: keep, rows: same, returns: array}
  - {of: pandas.Series, names: to_frame, params: name, columns: keep, rows: same, returns: frame}
  - {of: pandas.DataFrame pandas.Series, names: squeeze, columns: keep, rows: same}
  - {of: pandas.DataFrame pandas.Series, names: shape size ndim empty plot, attribute: true, columns: none, rows: none, returns: value}
  - {of: pandas.Series, names: dtype name, attribute: true, columns: none, rows: none, returns: value}
  - {of: pandas.DataFrame, names: style, attribute: true, columns: none, rows: none, returns: value}
  - {of: pandas.DataFrame pandas.Series, names: info hist boxplot to_string to_markdown to_html memory_usage equals, columns: none, rows: none, returns: value}
  - {of: pandas.DataFrame pandas.Series, names: to_csv to_json to_parquet to_excel to_pickle to_feather to_sql, params: path, does: write, columns: none, rows: none, returns: value}

  # Text, dates and categories
  - {of: pandas.Series, names: str, attribute: true, columns: keep, rows: same, returns: text}
  - {of: pandas.Series, names: dt cat, attribute: true, columns: keep, rows: same, returns: dates}
  - of: pandas.StringMethods
    names: >
      __getitem__ lower upper title capitalize casefold strip lstrip rstrip replace contains startswith endswith len
      split rsplit get slice extract findall find count match fullmatch pad zfill join isdigit isalpha isnumeric
      isalnum isupper islower removeprefix removesuffix partition normalize get_dummies
    columns: each
    rows: same
    returns: series
  - {of: pandas.StringMethods, names: cat, params: others, data: self others, columns: each, rows: same, returns: series}
  - of: pandas.DatetimeProperties
    names: >
      year month day hour minute second date time quarter weekday dayofweek day_of_week dayofyear day_of_year days
      seconds week weekofyear days_in_month is_month_start is_month_end is_leap_year
    attribute: true
    columns: each
    rows: same
    returns: series
  - of: pandas.DatetimeProperties
    names: >
      strftime day_name month_name floor ceil round normalize total_seconds to_period tz_localize tz_convert isocalendar
      add_categories rename_categories set_categories reorder_categories remove_unused_categories as_ordered
    columns: each
    rows: same
    returns: series
  - {of: pandas.DatetimeProperties, names: codes, attribute: true, columns: each, rows: same, returns: series, yields: number}

  # Groups and windows
  - {of: pandas.DataFrame pandas.Series, names: groupby, params: by, columns: group, rows: same, returns: groups}
  - {of: pandas.GroupBy, names: __getitem__, params: key, columns: item, rows: same, returns: groups}
  - of: pandas.GroupBy
    names: agg aggregate sum mean median min max std var sem prod count size nunique first last any all quantile
    params: func
    columns: aggregate
    rows: group
  - {of: pandas.GroupBy, names: transform fillna cumcount ngroup, params: func, columns: each, rows: window}
  - {of: pandas.GroupBy, names: head tail nth filter, columns: keep, rows: filter}
  - {of: pandas.GroupBy, names: sample, columns: keep, rows: sample}
  - {of: pandas.DataFrame pandas.Series, names: rolling expanding ewm, columns: keep, rows: same, returns: window}
  - {of: pandas.Window, names: sum mean median min max std var count quantile apply agg, columns: each, rows: window}
