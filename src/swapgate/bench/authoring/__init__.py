"""Adding cases and examples to a suite, and trying its checks on them."""
