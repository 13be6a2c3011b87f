"""Tables, benchmark corpora, caches and saved models."""
