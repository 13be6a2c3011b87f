"""What neither paper has: codebooks, labels, questions, new themes, descriptions and shares."""
