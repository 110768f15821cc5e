"""What can be known of a suite, a bundle or a plan before anything is spent."""
