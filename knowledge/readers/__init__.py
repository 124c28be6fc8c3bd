"""One reader for each format. Readers run in a child process, so they import nothing heavy at the top."""
