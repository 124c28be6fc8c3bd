"""What the assistant remembers of one user."""
