"""Ways to take on a question, each composed from the kernel's agents and workflows."""
