"""Claims runs and jobs from the queue and carries them out."""
