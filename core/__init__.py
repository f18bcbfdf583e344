"""Errors, declarations, the YAML loader and safe writes: what every other folder builds on."""
