"""Safe reading, writing and checking of any Ecore metamodel and its XMI instances."""
