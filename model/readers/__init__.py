"""Readers that send no events: what a catalog, a query history or a dashboard tool holds, as OpenLineage events."""
