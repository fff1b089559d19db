"""The sections of the shipped notebooks, a module for each. A section takes a Scope and yields blocks."""
