"""Results and gate verdicts in every format. Importing this package needs only the standard library."""
