"""From files to runs: grouping, copies, attempts and resumes."""
