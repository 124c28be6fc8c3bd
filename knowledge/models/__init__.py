"""The models that search uses: embedders and rerankers, local or behind an endpoint."""
