"""What a user takes away: the HTML report and the exported table."""
