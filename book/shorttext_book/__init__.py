"""What only the book needs: its studies, baselines and records, and the helpers of its chapters."""
