"""`python -m conformance` is the `tilegate` command."""

from conformance.cli import main

main()
