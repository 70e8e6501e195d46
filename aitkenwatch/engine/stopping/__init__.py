"""From predictions to verdicts: the one stop policy, its vetoes and its reasons."""
