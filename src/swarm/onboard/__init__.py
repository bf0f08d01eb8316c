"""One drone's flight software: the agent, its missions, orders and failsafes."""
