"""What a run learned from, and how an answer points to it."""
