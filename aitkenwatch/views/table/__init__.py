"""The table of runs, for the screen and the report alike.

layout -> columns -> cells, section -> row
"""
