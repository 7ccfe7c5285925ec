"""Kafka in front: gateways publish events to a topic, and the collector consumes it into the journal."""
