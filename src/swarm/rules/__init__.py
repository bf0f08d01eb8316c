"""The right-of-way rules, and the monitor that judges flights by them."""
