"""From the cells that a format holds to the types that a model asks for."""
