"""Long runs and their records. Nothing here needs Jupyter."""
