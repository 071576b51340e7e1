"""For people who write scenarios and plugins: scaffolds and a JSON Schema."""
