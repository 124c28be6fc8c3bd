"""Files in, ranked passages with page positions out."""
