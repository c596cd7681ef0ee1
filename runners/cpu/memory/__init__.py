"""State spaces, addresses and tensor maps."""
