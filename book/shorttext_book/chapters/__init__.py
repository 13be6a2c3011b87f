"""What the notebooks share: parameter checks, notices, figure style and tables of records."""
