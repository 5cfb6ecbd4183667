"""Makes the manual pages and the bash completion at build time, from the program's own tables and headers."""
