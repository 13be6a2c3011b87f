"""The methods that COTC is compared against. Only ``experiments`` imports them."""
