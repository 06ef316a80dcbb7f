"""The study file: its tables, rules and names. Nothing here reads data or fits anything."""
