"""`python -m headwater`."""

from headwater.cli.main import main  # pyright: ignore[reportMissingImports]

main(prog_name="headwater")
