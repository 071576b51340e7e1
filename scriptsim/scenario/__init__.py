"""From YAML to a validated Scenario, with errors that give file, line and a suggestion."""
