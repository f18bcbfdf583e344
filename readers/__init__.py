"""Files and DataFrames to tables of numbers and strings."""
