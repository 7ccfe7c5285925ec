"""Neo4j: the schema, the writer, the queries and the managed server."""
