# Prepares the data for a model that predicts which students drop out. The students are invented.
pipeproof: 1
name: dropout

inputs:
  students:
    path: students.csv
    fields:                         # the rest are inferred
      record_id: {type: integer, id: true}
      marks: {type: double, range: "[0, 14]"}
      dropout: {type: integer, target: true, values: [0, 1]}

steps:
  - name: anonymous
    removeDataField: {field: [record_id, degree_id]}

  - name: balanced
    imbalancedTreatment: {field: dropout, using: undersample}

  - name: parts
    split: {fraction: 0.75, stratify: dropout, into: [train, test]}
