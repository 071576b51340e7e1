"""Tables and figures from stored runs. Nothing here loads a model."""
