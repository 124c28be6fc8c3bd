"""Clients for models, and the data that describes providers and model sizes."""
