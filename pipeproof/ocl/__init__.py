"""OCL: grammar, types, standard library, interpreter and SQL compiler."""
