"""From files to runs. `grouping` says which files are one run, and `builder` makes the run from them."""
