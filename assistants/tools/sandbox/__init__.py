"""Where model-written code runs: under bubblewrap where that works, otherwise in Monty, and never bare."""
