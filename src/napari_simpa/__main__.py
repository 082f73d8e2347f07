"""`python -m napari_simpa` is the `simpa` command."""

from napari_simpa.cli import main

main()
