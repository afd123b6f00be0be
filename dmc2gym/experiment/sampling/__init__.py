"""From a dataset's episodes to transitions: all of them, or random windows of consecutive steps."""
