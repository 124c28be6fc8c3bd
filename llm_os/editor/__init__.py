"""The face for editors: the Agent Client Protocol."""
