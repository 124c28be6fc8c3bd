"""The tools that models call, one file for each subject."""
