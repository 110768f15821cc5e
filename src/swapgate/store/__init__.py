"""All SQL over results, conversations and releases. Each file defines its tables, and the queries over them."""
