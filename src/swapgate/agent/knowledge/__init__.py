"""A bundle's documents: split into fragments, indexed once, and searched on behalf of a user."""
