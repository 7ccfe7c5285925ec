"""What is Superset's own: the answers of its API, the settings of its charts, and its Jinja."""
