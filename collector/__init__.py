"""The service: HTTP routes, journal, projector, Kafka, settings and the command line."""
