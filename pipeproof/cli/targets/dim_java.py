from pipeproof.cli.library_options import library_command

command = library_command("dim-java", "Write a Java library of records: classes, rules, JSON, Avro.")
