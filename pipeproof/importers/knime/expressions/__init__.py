"""KNIME's rules, formulas and string expressions, as OCL row expressions."""
