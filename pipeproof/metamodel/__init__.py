"""The pipeline metamodel, and safe reading and writing of any Ecore model."""
