"""A bundle answers a turn. The bench and the gateway both come through here; only the tools' effects differ."""
