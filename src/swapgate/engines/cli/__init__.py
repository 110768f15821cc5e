"""Engines that are an agent CLI, which runs its own loop and reaches the bundle's tools over MCP."""
