"""Figure style, plots and the HTML report."""
