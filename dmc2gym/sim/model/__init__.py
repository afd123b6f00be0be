"""A model's fields: by name, as they were edited, and as plain memory."""
