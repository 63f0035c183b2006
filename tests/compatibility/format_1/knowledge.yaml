format: 1
calls:
  - {of: warehouse, names: fetch, params: table, roles: {path: table}, columns: read, rows: read, returns: frame}
  - {of: forecasts, names: Forecaster, kind: model}
