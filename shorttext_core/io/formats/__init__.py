"""One reader for each kind of file that holds a user's texts."""
