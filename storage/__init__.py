"""The truth: SQL tables, the event log, the job queue and blobs by content hash."""
