"""The model that needs no key: downloaded once, then served on loopback."""
