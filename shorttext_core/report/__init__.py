"""What a user takes away: the HTML report, the exported table, and the command that writes them."""
