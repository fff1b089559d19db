"""Everything that needs the `train` extra. Import these modules only after `prepare_libraries`."""
