from pipeproof.cli.library_options import library_command

command = library_command(
    "dim-typescript", "Write a TypeScript library of records: classes, rules, JSON, Avro."
)
