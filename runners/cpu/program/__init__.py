"""A PTX entry, decoded once into basic blocks of closures."""
