"""What events mean. Plain values in and out: no I/O, no web framework, no database driver."""
