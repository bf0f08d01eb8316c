"""Formation flight: a virtual leader that plans and paces, and followers on potential fields."""
