# What each step of the pipeline means. The trips are invented.
pipeproof: 1
name: bikes

inputs:
  trips:
    path: trips.csv
    fields:                         # the rest are inferred
      trip: {type: integer, id: true}

steps:
  - name: imputed
    job:
      - impute: {field: station, using: mostFrequent}
      - impute: {field: temperature, using: interpolation}

  - name: filtered
    rowFilter: {field: minutes, drop: {range: "(-inf, 0)"}}

  - name: encoded
    mapping: {field: member, map: {Y: 1, N: 0}, type: integer}

  - name: clipped
    replaceOutliers: {field: minutes, using: closest, multIqr: 1.5}

  - name: binned
    discretize:
      field: minutes
      derived: length
      bins: {short: "[0, 10]", medium: "(10, 30]", long: "(30, inf)"}
