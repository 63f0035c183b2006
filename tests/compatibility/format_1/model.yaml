pipeproof: 1
name: people
params:
  least: {type: integer, default: 18}
inputs:
  people:
    path: people.csv
    fields:
      id: {type: integer, id: true}
      age: {type: double, range: "[0, 120]"}
      city: {type: string, tags: [pii]}
      joined: {type: date}
steps:
  - name: cleaned
    job:
      - impute: {field: age, using: median}
      - mapping: {field: city, map: {york: York}}
  - name: adults
    rowFilter: {field: age, keep: {range: "[${least}, inf)"}}
    post: {someLeft: "output->notEmpty()"}
