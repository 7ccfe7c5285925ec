"""The journal: every acknowledged event, once, on disk. Everything else can be made again from it."""
