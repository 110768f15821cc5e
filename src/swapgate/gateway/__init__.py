"""An OpenAI-compatible server for a bundle, or for the store's release."""
