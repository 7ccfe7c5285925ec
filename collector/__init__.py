"""The service: HTTP routes, journal, projector, Kafka, settings and the command line."""

import gc

# Each process begins by importing, which makes much that stays and no garbage. Looking for some is a fifth of a start.
gc.set_threshold(50_000, 20, 100)
