"""The HTTP face: `/api`, and the OpenAI-compatible `/v1`."""
