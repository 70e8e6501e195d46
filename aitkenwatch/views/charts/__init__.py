"""Charts. One description is laid out once, and then drawn in a terminal or by matplotlib."""
