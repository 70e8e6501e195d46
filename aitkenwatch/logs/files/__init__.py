"""Finding files and following them."""
