"""Makes a drone's map from the no-fly zones and its range sensor."""
