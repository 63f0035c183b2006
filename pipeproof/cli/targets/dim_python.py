from pipeproof.cli.library_options import library_command

command = library_command(
    "dim-python", "Write a Python library of records: classes, rules, JSON, Avro, XML, Parquet."
)
