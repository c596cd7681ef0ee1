"""Cases, building, checks, the gate and the command line."""
